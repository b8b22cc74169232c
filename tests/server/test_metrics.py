from collections import Counter

import pytest
from prometheus_client.parser import text_string_to_metric_families

from logitserve.model.diagnostics import WARNING_CODES_BY_FLAG, create_warnings
from tests.support import create_client, post_prediction, start_server, wait_until


def get_samples(client, name):
    """Return a metric's values, by the values of its labels in alphabetical order of names."""
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples if sample.name == name)
    return {tuple(v for _, v in sorted(sample.labels.items())): sample.value for sample in samples}


def test_the_error_rate_gauge_equals_the_metadata(client):
    expected = client.get("/models/horse-colic/metrics").json()["error_rate"]
    gauges = get_samples(client, "logitserve_model_error_rate")
    assert gauges["cross_validation", "horse-colic"] == expected


def test_records_batches_and_tables_count_their_imputed_fields():
    with create_client() as client:
        post_prediction(client, {"gpa": 3}, model="admission")
        client.post("/predict?model=admission", json={"instances": [{"gpa": 3}, {"gre": 500}]})
        client.post("/predict?model=admission", content="gpa\n3\n")
        assert get_samples(client, "logitserve_scored_rows_total") == {("admission",): 4}
        assert get_samples(client, "logitserve_imputed_fields_total") == {
            ("gre", "admission"): 3,
            ("gpa", "admission"): 1,
            ("rank", "admission"): 4,
        }


def test_requests_are_labelled_by_route_pattern():
    with create_client() as client:
        for number in range(3):
            post_prediction(client, {"pulse": 60})
            client.get(f"/unknown/{number}")
            client.get(f"/models/unknown-{number}")
        assert get_samples(client, "logitserve_requests_total") == {
            ("/predict_proba", "200"): 3,
            ("other", "404"): 3,
            ("/models/{name}", "404"): 3,
        }


@pytest.mark.process
def test_two_workers_count_every_request_once():
    with start_server(workers=2) as server:
        for _ in range(100):
            server.post("/predict", json={"features": {}}, headers={"connection": "close"})
        expected = {("horse-colic",): 100}
        wait_until(lambda: get_samples(server, "logitserve_scored_rows_total") == expected)
        assert get_samples(server, "logitserve_requests_total")["/predict", "200"] == 100
    assert server.process.returncode == 0


def post_single_records(client, records, route):
    for record in records:
        client.post(route, json={"features": record}).raise_for_status()


def post_v2_records(client, records):
    inputs = [
        {"name": name, "datatype": "FP64", "shape": [len(records)], "data": list(values)}
        for name, *values in zip(records[0], *map(dict.values, records), strict=True)
    ]
    client.post("/v2/models/horse-colic/infer", json={"inputs": inputs}).raise_for_status()


def post_table(client, records, accept):
    rows = [records[0], *map(dict.values, records)]
    table = "".join(",".join(map(str, row)) + "\n" for row in rows)
    client.post("/predict", content=table, headers={"accept": accept}).raise_for_status()


SENDERS = {
    "predict": lambda client, records: post_single_records(client, records, "/predict"),
    "explain": lambda client, records: post_single_records(client, records, "/explain"),
    "batch": lambda client, records: client.post("/predict", json={"instances": records}),
    "table_to_json": lambda client, records: post_table(client, records, "application/json"),
    "table_to_csv": lambda client, records: post_table(client, records, "text/csv"),
    "v1": lambda client, records: client.post(
        "/v1/models/horse-colic:predict", json={"instances": records}
    ),
    "v2_single": lambda client, records: [post_v2_records(client, [item]) for item in records],
    "v2_batch": post_v2_records,
}


@pytest.mark.parametrize("sender", SENDERS)
def test_score_histogram_and_warning_counts_match_the_responses(client, sender):
    records = [
        {"pulse": pulse, "packed_cell_volume": volume, "lactate": 3}
        for pulse, volume in [(40, 35), (80, 50), (200, 60), (200, 79)]
    ]
    results = client.post("/predict_proba", json={"instances": records}).json()["predictions"]
    scores = [result["probabilities"]["survived"] for result in results]
    expected_warnings = Counter(
        (warning["code"], "horse-colic")
        for result in results
        for warning in result.get("warning_details", [])
    )
    assert len(expected_warnings) > 1

    with create_client() as new_client:
        SENDERS[sender](new_client, records)
        buckets = get_samples(new_client, "logitserve_score_bucket")
        assert len(buckets) == 10
        for (bound, _), count in buckets.items():
            assert count == sum(score <= float(bound) for score in scores)
        assert get_samples(new_client, "logitserve_score_sum") == {
            ("horse-colic",): pytest.approx(sum(scores))
        }
        assert Counter(get_samples(new_client, "logitserve_warnings_total")) == expected_warnings


def test_each_warning_flag_maps_to_the_code_of_its_warning(colic_model):
    features = [
        feature.model_copy(update={"supported": (0, 1)}) for feature in colic_model.spec.fields
    ]
    ranges = colic_model.parameters.ranges.tolist()
    for flag, code in WARNING_CODES_BY_FLAG.items():
        warnings = create_warnings(features, ranges, bytes([flag] * len(features)))
        assert {warning.code for warning in warnings} == {code}
