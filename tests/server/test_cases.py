import csv
import io
from urllib.parse import quote

import openpyxl
import pytest

from tests.storage.support import DATABASES, create_storage_settings
from tests.support import (
    API_KEY,
    MODELS_DIRECTORY,
    ROOT_DIRECTORY,
    create_client,
    get_error_types,
    post_prediction,
    read_positional_colic_rows,
    read_shipped_records,
    run_command,
    start_server,
)

RECORD = {"temp": 102.2, "pulse": 88, "pcv": 12}  # this PCV causes a warning
VALID_IDS = ["007", "1.10", "a/b", "a/outcome", "é ü?#%2F", '<b>,"x"', "12", "NA"]
SCORING_KEY = "scoring-key-for-pages"
CASE_ROUTES = [
    ("POST", "/cases"),
    ("GET", "/cases"),
    ("GET", "/cases/metrics"),
    ("GET", "/cases/a"),
    ("DELETE", "/cases/a"),
    ("PUT", "/cases/a/outcome"),
]
SCORING_ROUTES = [("POST", "/predict"), ("POST", "/explain"), ("GET", "/models/admission/metrics")]


@pytest.fixture(params=DATABASES)
def storage_settings(request, tmp_path):
    return create_storage_settings(request, tmp_path)


@pytest.fixture
def case_client(storage_settings):
    """A client of an empty case log."""
    with create_client(**storage_settings) as client:
        yield client


@pytest.fixture(scope="module", params=DATABASES)
def populated_client(request, tmp_path_factory):
    """A client of the cases h0 to h69, of which the first 5 have no outcome. Do not modify them."""
    settings = create_storage_settings(request, tmp_path_factory.mktemp("cases"))
    with create_client(**settings) as client:
        pairs = zip(read_positional_colic_rows()[:70], read_shipped_records(), strict=False)
        for index, (row, record) in enumerate(pairs):
            post_case(client, f"h{index}", row).raise_for_status()
            if index >= 5:
                put_outcome(client, f"h{index}", record["outcome"]).raise_for_status()
        yield client


@pytest.fixture(scope="module")
def keyed_client(tmp_path_factory):
    """A client of an app with both keys, for requests that store nothing."""
    directory = tmp_path_factory.mktemp("state")
    with create_client(api_key=API_KEY, scoring_key=SCORING_KEY, state_dir=directory) as client:
        yield client


def post_case(client, case_id, features=RECORD, query="", **members):
    return client.post(f"/cases{query}", json={"id": case_id, "features": features, **members})


def put_outcome(client, case_id, outcome):
    return client.put(f"/cases/{quote(case_id, safe='')}/outcome", json={"outcome": outcome})


def list_exported_ids(client, query=""):
    text = client.get(f"/cases?format=csv{query}").text
    return [row["id"] for row in csv.DictReader(io.StringIO(text))]


def get_statuses(client, key, routes):
    headers, body = {"authorization": f"Bearer {key}"}, {"features": {}}
    return {client.request(*route, json=body, headers=headers).status_code for route in routes}


def test_new_case_has_results_of_scoring_routes(case_client):
    response = post_case(case_client, "7")
    expected = post_prediction(case_client, RECORD) | post_prediction(
        case_client, RECORD, "/predict"
    )
    assert response.status_code == 201
    assert response.json().items() >= expected.items()


def test_case_has_parsed_and_sent_values(case_client):
    case = post_case(case_client, "7").json()
    expected = {"rectal_temperature": 39, "pulse": 88, "packed_cell_volume": 12}
    assert (case["features"], case["sent"]) == (expected, RECORD)


def test_unsupported_value_is_stored_only_as_sent(tmp_path):
    directory = ROOT_DIRECTORY / "tests" / "released" / "fixtures" / "models"
    with create_client(api_key=API_KEY, state_dir=tmp_path, models=directory) as client:
        post_case(client, "a", model="horse-colic").raise_for_status()
        case = client.get("/cases/a").json()
    assert (case["features"], case["sent"]) == ({"rectal_temperature": 39, "pulse": 88}, RECORD)


def test_named_only_field_is_stored_and_exported(case_client):
    post_case(case_client, "a", {"pulse": 88, "lactate": 6.5}).raise_for_status()
    post_case(case_client, "b", read_positional_colic_rows()[0]).raise_for_status()
    assert case_client.get("/cases/a").json()["features"] == {"pulse": 88, "lactate": 6.5}
    rows = csv.DictReader(io.StringIO(case_client.get("/cases?format=csv").text))
    assert sorted(row["lactate"] for row in rows) == ["", "6.5"]


def test_warning_details_are_stored(case_client):
    post_case(case_client, "7")
    (detail,) = case_client.get("/cases/7").json()["warning_details"]
    assert (detail["code"], detail["field"]) == ("caution", "packed_cell_volume")


def test_case_without_warnings_has_no_warning_details(case_client):
    assert "warning_details" not in post_case(case_client, "7", {"pulse": 88}).json()


def test_repeated_case_returns_stored_case(case_client):
    first, second = post_case(case_client, "7"), post_case(case_client, "7")
    assert (second.status_code, second.json()) == (200, first.json())


def test_repeated_case_may_use_other_spellings(case_client):
    post_case(case_client, "8", {"pulse": 88})
    assert post_case(case_client, "8", {"hr": "88"}).status_code == 200


@pytest.mark.parametrize("features", [{"pulse": 40}, RECORD | {"pcv": 18}])
def test_same_id_with_other_values_conflicts(case_client, features):
    post_case(case_client, "7")
    assert get_error_types(post_case(case_client, "7", features), 409) == ["case_differs"]


def test_model_parameter_selects_model(case_client):
    response = post_case(case_client, "a", {"gpa": 3.5}, "?model=admission")
    assert response.json()["model"] == "admission"


def test_body_selects_model(case_client):
    response = post_case(case_client, "a", {"gpa": 3.5}, model="admission")
    assert response.json()["model"] == "admission"


def test_model_parameter_must_match_body(keyed_client):
    response = post_case(keyed_client, "a", query="?model=admission", model="horse-colic")
    assert get_error_types(response) == ["conflict"]


def test_outcome_can_be_set_withdrawn_and_corrected(case_client):
    post_case(case_client, "7")
    for outcome, expected in ("lived", "survived"), (None, None), ("Euthanised", "died"):
        assert put_outcome(case_client, "7", outcome).json()["outcome"] == expected


def test_unknown_outcome_is_rejected(case_client):
    post_case(case_client, "7")
    assert get_error_types(put_outcome(case_client, "7", "maybe")) == ["value_error"]


def test_list_has_complete_cases(case_client):
    post_case(case_client, "7")
    expected = {"cases": [case_client.get("/cases/7").json()], "next": None}
    assert case_client.get("/cases").json() == expected


def test_deleted_case_is_not_found(case_client):
    post_case(case_client, "7")
    assert case_client.delete("/cases/7").status_code == 204
    for response in case_client.get("/cases/7"), case_client.delete("/cases/7"):
        assert get_error_types(response, 404) == ["unknown_case"]


def test_id_with_nul_is_not_found(populated_client):
    assert get_error_types(populated_client.get("/cases/%00"), 404) == ["unknown_case"]


@pytest.mark.process
def test_ids_round_trip_through_urls(storage_settings):
    # The in-process client decodes a path twice, which would turn %252F into a slash.
    with start_server(**storage_settings) as server:
        for case_id in VALID_IDS:
            assert post_case(server, case_id).json()["id"] == case_id
            assert put_outcome(server, case_id, "died").json()["id"] == case_id
            assert server.get(f"/cases/{quote(case_id, safe='')}").json()["id"] == case_id


def test_ids_round_trip_through_csv(case_client):
    for case_id in VALID_IDS:
        post_case(case_client, case_id)
    assert list_exported_ids(case_client) == VALID_IDS[::-1]


def test_ids_round_trip_through_workbook(case_client):
    for case_id in VALID_IDS:
        post_case(case_client, case_id)
    sheet = openpyxl.load_workbook(io.BytesIO(case_client.get("/cases?format=xlsx").content)).active
    assert [str(cell.value) for cell in sheet["A"][1:]] == VALID_IDS[::-1]


@pytest.mark.parametrize("case_id", ["=1+1", "metrics", "a//b", "..", " a", "a\n", "", 7.5])
def test_invalid_id_is_rejected(keyed_client, case_id):
    assert get_error_types(post_case(keyed_client, case_id)) == ["case_id"]


def test_pages_list_every_case_newest_first(populated_client):
    case_ids, query = [], {"limit": 10}
    for _ in range(7):
        page = populated_client.get("/cases", params=query).json()
        case_ids += (case["id"] for case in page["cases"])
        query["cursor"] = page["next"]
    assert case_ids == [f"h{index}" for index in reversed(range(70))]
    assert page["next"] is None


def test_largest_cursor_is_accepted(populated_client):
    assert len(populated_client.get(f"/cases?cursor={2**62}").json()["cases"]) == 50


def test_awaiting_filters_list(populated_client):
    assert len(populated_client.get("/cases?awaiting=true").json()["cases"]) == 5


def test_awaiting_filters_export(populated_client):
    assert list_exported_ids(populated_client, "&awaiting=true") == ["h4", "h3", "h2", "h1", "h0"]


def test_model_filters_list(populated_client):
    assert populated_client.get("/cases?model=admission").json()["cases"] == []


@pytest.mark.parametrize(("method", "path"), CASE_ROUTES)
def test_unknown_parameter_is_rejected(keyed_client, method, path):
    response = keyed_client.request(method, f"{path}?awating=true", json={})
    assert get_error_types(response) == ["unknown_key"]


def test_empty_log_has_no_error_rate(case_client):
    assert case_client.get("/cases/metrics").json()["error_rate"] is None


def test_live_metrics_report_too_few_outcomes(case_client):
    for index, outcome in enumerate(["died", "survived"] * 5):
        post_case(case_client, str(index), {"pulse": 40 + index})
        put_outcome(case_client, str(index), outcome)
    assert case_client.get("/cases/metrics").json()["too_few"]


def test_live_metrics_count_cases(populated_client):
    metrics = populated_client.get("/cases/metrics?model=horse-colic").json()
    assert (metrics["cases"], metrics["awaiting_outcome"], metrics["too_few"]) == (70, 5, False)


def test_live_metrics_equal_evaluation_of_export(populated_client, colic_model):
    metrics = populated_client.get("/cases/metrics").json()
    export = populated_client.get("/cases?format=csv").content
    expected = populated_client.post("/models/horse-colic/evaluate", content=export).json()
    for name in "n", "error_rate", "auc", "brier", "calibration_slope":
        assert metrics[name] == metrics["versions"][colic_model.version][name]
        assert metrics[name] == pytest.approx(expected[name])


def test_scraper_receives_gauges(populated_client, colic_model):
    error_rate = populated_client.get("/cases/metrics").json()["error_rate"]
    response = populated_client.get(
        "/cases/metrics", headers={"accept": "text/plain;version=0.0.4"}
    )
    labels = f'model="horse-colic",version="{colic_model.version}"'
    assert f"logitserve_live_error_rate{{{labels}}} {error_rate}" in response.text


@pytest.mark.parametrize(
    ("query", "accept", "expected"),
    [
        ("", "*/*", "application/json"),
        ("", "application/json, text/plain, */*", "application/json"),
        ("", "application/json;q=0.1, text/plain", "text/plain"),
        ("", "application/openmetrics-text;version=1.0.0;q=0.5,*/*;q=0.1", "text/plain"),
        ("?format=json", "text/plain", "application/json"),
        ("?format=prometheus", "application/json", "text/plain"),
    ],
)
def test_live_metrics_media_type(keyed_client, query, accept, expected):
    response = keyed_client.get(f"/cases/metrics{query}", headers={"accept": accept})
    assert response.headers["content-type"].partition(";")[0] == expected


def test_open_metrics_reveal_nothing_about_cases(populated_client):
    populated_client.get("/cases/metrics?format=prometheus")
    text = populated_client.get("/metrics").text
    assert 'route="/cases/{id}/outcome"' in text
    assert "logitserve_live" not in text
    assert "scored_rows_total{" not in text


@pytest.mark.parametrize(
    "options", [["--spec", MODELS_DIRECTORY / "horse-colic.toml"], ["--target", "outcome"]]
)
def test_export_trains_without_its_predictions(populated_client, tmp_path, options):
    export = populated_client.get("/cases?format=csv").text
    result = run_command("train", "-", *options, "--out", tmp_path / "m.joblib", input=export)
    assert result.exit_code == 0, result.stderr
    assert "probability" not in result.stdout


def test_exported_value_on_other_scale_parses_again(case_client):
    post_case(case_client, "a", {"gre": "330/800"}, model="admission").raise_for_status()
    export = case_client.get("/cases?format=csv&model=admission").content
    assert case_client.post("/predict?model=admission", content=export).status_code == 200


def test_body_requires_json_content_type(keyed_client):
    response = keyed_client.post("/cases", content='{"id":"a","features":{}}')
    assert get_error_types(response, 415) == ["content_type"]
    assert keyed_client.get("/cases").json()["cases"] == []


def test_body_size_is_limited(keyed_client):
    assert get_error_types(post_case(keyed_client, "a" * 2**18), 413) == ["too_large"]


@pytest.mark.parametrize(("method", "path"), CASE_ROUTES)
def test_routes_are_disabled_without_api_key(client, method, path):
    assert get_error_types(client.request(method, path), 403) == ["no_key_set"]


@pytest.mark.parametrize("key", [SCORING_KEY, API_KEY + "x"])
def test_case_routes_reject_other_keys(keyed_client, key):
    assert get_statuses(keyed_client, key, CASE_ROUTES) == {401}


@pytest.mark.parametrize("key", [SCORING_KEY, API_KEY])
def test_scoring_routes_accept_either_key(keyed_client, key):
    assert get_statuses(keyed_client, key, SCORING_ROUTES) == {200}


def test_scoring_routes_reject_wrong_key(keyed_client):
    routes = [*SCORING_ROUTES, ("POST", "/models/admission/evaluate")]
    assert get_statuses(keyed_client, "wrong", routes) == {401}


def test_probes_need_no_key(keyed_client):
    assert get_statuses(keyed_client, "wrong", [("GET", "/health"), ("GET", "/metrics")]) == {200}


def test_openapi_hides_fields_without_key(keyed_client):
    response = keyed_client.get("/openapi.json", headers={"authorization": ""})
    assert (response.status_code, "pulse" in response.text) == (200, False)


def test_rejected_key_is_counted(keyed_client):
    get_statuses(keyed_client, "wrong", [("POST", "/predict")])
    assert 'route="/predict",status="401"' in keyed_client.get("/metrics").text


def test_scoring_stores_nothing(tmp_path):
    with create_client(api_key=API_KEY, state_dir=tmp_path) as client:
        assert get_statuses(client, API_KEY, SCORING_ROUTES) == {200}
    assert list(tmp_path.iterdir()) == []


def test_short_key_stops_start_and_is_not_printed():
    result = run_command("serve", api_key="hunter2")
    assert (result.exit_code, "api_key" in result.stderr.lower()) == (1, True)
    assert "hunter2" not in result.stderr
