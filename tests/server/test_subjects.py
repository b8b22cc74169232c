import pytest

from tests.support import API_KEY, create_client, get_error_types


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.database)])
def client(request, tmp_path):
    settings = {"api_key": API_KEY, "state_dir": tmp_path}
    if request.param == "postgresql":
        settings["database_url"] = request.getfixturevalue("postgres").create_database()
    with create_client(**settings) as client:
        yield client


def post_case(client, case_id, pulse=60, **members):
    body = {"id": case_id, "subject_id": "Bella", "features": {"hr": pulse}} | members
    return client.post("/cases", json=body)


def get_subject(client, subject_id="Bella"):
    return client.get(f"/subjects/{subject_id}").json()


def get_live_brier(client):
    return client.get("/cases/metrics").json()["brier"]


def test_cases_sort_by_the_instant_of_observation(client):
    times = {
        "late": "2026-03-01T01:00:00-08:00",
        "early": "2026-03-01T09:30:00+02:00",
        "middle": "2026-03-01T08:00:00Z",
    }
    for case_id, time in times.items():
        post_case(client, case_id, observed_at=time).raise_for_status()
    cases = get_subject(client)["cases"]
    (summary,) = client.get("/subjects").json()["subjects"]
    assert [case["id"] for case in cases] == ["early", "middle", "late"]
    assert cases[0]["observed_at"] == "2026-03-01T07:30:00Z"
    assert (summary["case_count"], summary["latest_case"]) == (3, cases[-1])
    assert [point["id"] for point in summary["probabilities"]] == ["early", "middle", "late"]


def test_a_case_stores_its_explanation_and_metadata(client):
    case = post_case(client, 7, 90, metadata={"vet": "<b>"}).json()
    explained = client.post("/explain", json={"features": {"hr": 90}}).json()
    assert (case["id"], case["metadata"]) == ("7", {"vet": "<b>"})
    assert (case["interval"], case["contributions"]) == (
        explained["interval"],
        explained["contributions"],
    )


def test_a_case_without_a_subject_is_its_own(client):
    client.post("/cases", json={"id": "solo", "features": {}})
    assert [case["id"] for case in get_subject(client, "solo")["cases"]] == ["solo"]


@pytest.mark.parametrize("path", ["/subjects/Bella/outcome", "/cases/b/outcome"])
def test_one_outcome_applies_to_earlier_and_later_cases(client, path):
    post_case(client, "a"), post_case(client, "b")
    client.put(path, json={"outcome": "lived"}).raise_for_status()
    post_case(client, "c")
    assert [case["outcome"] for case in get_subject(client)["cases"]] == ["survived"] * 3
    assert client.get("/subjects?awaiting=true").json()["subjects"] == []


def test_an_outcome_on_a_new_case_applies_to_its_subject(client):
    post_case(client, "a"), post_case(client, "b", outcome="died")
    assert client.get("/cases/a").json()["outcome"] == "died"


@pytest.mark.parametrize(
    ("case_id", "members", "expected_type"),
    [
        ("b", {"model": "admission", "features": {}}, "subject_differs"),
        ("Bella", {"subject_id": None}, "subject_differs"),
        ("b", {"outcome": "died"}, "outcome_differs"),
        ("a", {"subject_id": "Other"}, "case_differs"),
        ("a", {"observed_at": "2026-01-01T00:00:00Z"}, "case_differs"),
        ("a", {"metadata": {"vet": "x"}}, "case_differs"),
    ],
)
def test_a_contradiction_is_a_conflict_and_stores_nothing(client, case_id, members, expected_type):
    post_case(client, "a", outcome="survived")
    before = client.get("/subjects").json()
    assert get_error_types(post_case(client, case_id, **members), 409) == [expected_type]
    assert client.get("/subjects").json() == before


@pytest.mark.parametrize(
    ("members", "expected_type"),
    [
        ({"observed_at": "2026-03-01T08:00:00"}, "observed_at"),
        ({"observed_at": "9999-12-31T23:00:00-08:00"}, "observed_at"),
        ({"subject_id": "=1+1"}, "case_id"),
        ({"subject_id": True}, "case_id"),
        ({"metadata": {"note": "x" * 5000}}, "metadata"),
        ({"outcome": "maybe"}, "value_error"),
    ],
)
def test_an_invalid_member_is_rejected(client, members, expected_type):
    assert get_error_types(post_case(client, "a", **members)) == [expected_type]


def test_a_patch_replaces_a_value_under_any_name_and_keeps_the_revision(client):
    original = post_case(client, "a").json()
    for _ in range(2):
        revised = client.patch("/cases/a", json={"features": {"pulse": 90, "lactate": 6}}).json()
    assert revised["features"] == {"pulse": 90, "lactate": 6}
    assert [item["probabilities"] for item in revised["revisions"]] == [original["probabilities"]]
    assert revised == client.get("/cases/a").json()


def test_the_original_request_can_be_repeated_after_a_patch(client):
    post_case(client, "a")
    client.patch("/cases/a", json={"features": {"pulse": None}})
    response = post_case(client, "a")
    assert (response.status_code, response.json()["features"]) == (200, {})


def test_live_metrics_use_the_first_case_as_it_stood_before_the_outcome(client):
    post_case(client, "second", 40)
    post_case(client, "first", 50, observed_at="2026-01-01T00:00:00Z")
    first = client.patch("/cases/first", json={"features": {"pulse": 90}}).json()
    client.put("/subjects/Bella/outcome", json={"outcome": "survived"})
    client.patch("/cases/first", json={"features": {"pain": "extreme"}})
    client.put("/subjects/Bella/outcome", json={"outcome": "died"})
    assert client.get("/cases/metrics").json()["n"] == 1
    assert get_live_brier(client) == pytest.approx(first["probabilities"]["survived"] ** 2)


def test_deleting_the_first_case_makes_the_next_one_count(client):
    post_case(client, "a", 40, outcome="died")
    second = post_case(client, "b", 90).json()
    client.delete("/cases/a")
    assert get_live_brier(client) == pytest.approx(second["probabilities"]["survived"] ** 2)


@pytest.mark.parametrize("path", ["/subjects/Bella", "/cases/a"])
def test_a_subject_ends_with_its_last_case(client, path):
    post_case(client, "a")
    assert client.delete(path).status_code == 204
    assert get_error_types(client.get("/subjects/Bella"), 404) == ["unknown_subject"]
    assert client.get("/cases").json()["cases"] == []
    assert client.get("/cases/metrics").json()["cases"] == 0


def test_subjects_need_the_api_key(client):
    assert get_error_types(client.get("/subjects", headers={"authorization": ""}), 401) == ["key"]
