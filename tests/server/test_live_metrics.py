import pytest

from tests.storage.support import DATABASES, create_storage_settings
from tests.support import create_client, get_error_types

TIMES = ["2026-04-01T01:00:00+02:00", "2025-12-31T12:00:00Z", "2026-04-01T00:00:00Z"]


@pytest.fixture(scope="module", params=DATABASES)
def dated_client(request, tmp_path_factory):
    """A client of one surviving subject at each of `TIMES`, and a later one without an outcome."""
    settings = create_storage_settings(request, tmp_path_factory.mktemp("cases"))
    with create_client(**settings) as client:
        for index, time in enumerate([*TIMES, "2026-08-01T00:00:00Z"]):
            case = {"id": index, "features": {"pulse": 60}, "observed_at": time}
            outcome = {"outcome": "survived"} if time in TIMES else {}
            assert client.post("/cases", json=case | outcome).status_code == 201
        yield client


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("since=2026-04-01", 2),
        ("since=2026-04-01T05:30:00+05:30", 2),
        ("since=2026-04-01 00:00", 2),
        ("until=2026-03-31", 2),
        ("since=2026-03-31&until=2026-03-31", 1),
        ("until=2026-03-31T22:59:59", 1),
        ("until=2026-04-01T01:00:00%2B02:00", 2),
        ("since=2030-01-01", 0),
        ("since=0001-01-01&until=9999-12-31", 4),
    ],
)
def test_time_bounds_select_subjects(dated_client, query, expected):
    metrics = dated_client.get(f"/cases/metrics?{query}").json()
    assert metrics["cases"] == metrics["drift"][0]["n"] == expected


@pytest.mark.parametrize(
    ("period", "expected"),
    [
        ("month", {"2025-12": 1, "2026-03": 1, "2026-04": 1}),
        ("quarter", {"2025-Q4": 1, "2026-Q1": 1, "2026-Q2": 1}),
        ("year", {"2025": 1, "2026": 2}),
    ],
)
def test_periods_count_outcomes_in_utc(dated_client, period, expected):
    periods = dated_client.get(f"/cases/metrics?period={period}").json()["periods"]
    assert {item["period"]: item["n"] for item in periods} == expected


def test_cumulative_residuals_are_in_time_order(dated_client):
    points = dated_client.get("/cases/metrics").json()["observed_minus_expected"]
    assert [item["observed_at"] for item in points] == [TIMES[1], "2026-03-31T23:00:00Z", TIMES[2]]


@pytest.mark.parametrize(
    "query",
    [
        "since=2026",
        "since=0001-01-01T00:00:00%2B02:00",
        "until=2026-02-30",
        "period=week",
        "since=2026-02-01&until=2026-01-31",
    ],
)
def test_invalid_parameter_is_rejected(dated_client, query):
    assert get_error_types(dated_client.get(f"/cases/metrics?{query}"))
