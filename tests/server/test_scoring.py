import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import (
    create_client,
    get_error_types,
    post_prediction,
    read_positional_colic_rows,
)

RECORD = {"pulse": 110, "pain": "continuous_severe"}
JSON_HEADERS = {"content-type": "application/json"}


def get_warning_codes(result):
    return [(warning["code"], warning["field"]) for warning in result["warning_details"]]


def test_predict_returns_the_class_and_the_imputed_fields(client, colic_model):
    assert post_prediction(client, RECORD, "/predict") == {
        "model": "horse-colic",
        "version": colic_model.version,
        "prediction": 0,
        "label": "died",
        "imputed": [name for name in colic_model.spec.positional_names if name not in RECORD],
        "warnings": [],
    }


def test_class_1_requires_a_probability_above_the_threshold(client):
    probability = post_prediction(client, RECORD)["probabilities"]["survived"]
    labels = [
        post_prediction(client, RECORD, "/predict", threshold=threshold)["label"]
        for threshold in (probability, probability - 1e-9)
    ]
    assert labels == ["died", "survived"]


def test_the_query_sets_the_model_and_the_threshold(client):
    result = client.post("/predict?model=admission&threshold=0.1", json={"features": {}}).json()
    assert (result["model"], result["label"]) == ("admission", "admitted")


@pytest.mark.parametrize("missing", [None, 0, "", "?", "NA"])
def test_absent_null_and_zero_give_the_same_response(client, colic_model, missing):
    record = dict.fromkeys(colic_model.spec.positional_names, missing) | RECORD
    expected = post_prediction(client, RECORD)
    assert post_prediction(client, record) == expected
    assert post_prediction(client, list(record.values())) == expected


@pytest.mark.parametrize(
    ("model", "record", "base_rate"),
    [
        ("horse-colic", {}, 225 / 366),
        ("horse-colic", {"surgery": "yes"}, 225 / 366),
        ("admission", {}, 0.3175),
    ],
)
def test_a_record_without_weight_gets_the_base_rate(client, model, record, base_rate):
    result = post_prediction(client, record, model=model)
    assert list(result["probabilities"].values()) == pytest.approx([1 - base_rate, base_rate])
    assert get_warning_codes(result) == [("base_rate", None)]


@pytest.mark.parametrize("route", ["/predict", "/predict_proba", "/explain"])
def test_a_row_gets_the_same_result_alone_and_in_a_streamed_batch(client, route):
    rows = read_positional_colic_rows()
    singles = [post_prediction(client, row, route) for row in rows]
    batch = client.post(route, json={"instances": rows * 6}).json()
    members = {"model": batch["model"], "version": batch["version"]}
    assert [members | result for result in batch["predictions"]] == singles * 6


@pytest.mark.parametrize(
    ("record", "equivalent", "warning"),
    [
        ({"pulse": 250}, {"pulse": 184}, ("outside_training_range", "pulse")),
        ({"pulse": 60, "pcv": 25}, {"pulse": 60, "pcv": 38}, ("caution", "packed_cell_volume")),
        (
            {"tp": 65, "abdominal_fluid_protein": 8},
            {"tp": 6.5},
            ("ambiguous_unit", "abdominal_fluid_protein"),
        ),
    ],
)
def test_a_warning_has_a_code_and_a_field(client, record, equivalent, warning):
    result = post_prediction(client, record)
    assert get_warning_codes(result) == [warning]
    assert result["warnings"] == [detail["message"] for detail in result["warning_details"]]
    assert result["probabilities"] == post_prediction(client, equivalent)["probabilities"]


@pytest.mark.parametrize(
    ("body", "expected_type"),
    [
        (b'{"features": {"pulse": NaN}}', "json_invalid"),
        (b'{"features": {"pulse": -Infinity}}', "json_invalid"),
        (b'{"features": {"pulse": 1e999}}', "json_invalid"),
        pytest.param(b'{"features": {"pulse": %b}}' % (b"9" * 400), "value_error", id="huge"),
        (b'{"features": {"pulse": 88, "pulse": 44}}', "duplicate_key"),
        (b'{"features": {"pulse": 88, "p\\u0075lse": 44}}', "duplicate_key"),
        (b'{"instances": [{}, {"pulse": 88, "pulse": 44}]}', "duplicate_key"),
        (b'{"features": {"pulse": 88, "hr": 44}}', "value_error"),
        (b'{"features": [1, 2]}', "row_shape"),
        (b'{"features": {}, "instances": [{}]}', "missing"),
        (b'{"features": {}, "treshold": 0.2}', "unknown_key"),
        (b'{"features": {}, "threshold": true}', "range"),
        (b'{"features": {}, "model": []}', "type"),
        (b'{"instances": []}', "empty_batch"),
        (b'{"instances": [{}, 3]}', "row_shape"),
        (b'{"instances": [{"pulse": 60, "rr": 9}, {"pulse": true}]}', "value_error"),
        (b'{"features": {"pul', "json_invalid"),
        (b'{"features": {"pain": "\xff"}}', "json_invalid"),
        (b"", "json_invalid"),
        (b"[1]", "type"),
        pytest.param(
            b'{"features": {"pulse": %b, "pulse": 44}}' % (b"[" * 2000 + b"]" * 2000),
            "json_invalid",
            id="a deep value behind a duplicate key",
        ),
        pytest.param(b"[" * 100_000, "json_invalid", id="nested brackets"),
    ],
)
def test_an_invalid_body_is_rejected(client, body, expected_type):
    response = client.post("/predict", content=body, headers=JSON_HEADERS)
    assert get_error_types(response) == [expected_type]


@pytest.mark.parametrize(
    ("body", "expected_type"),
    [
        (b'{"instances": [{"pulse": 88}], "threshold": 0.1, "ids": [7]}', "unknown_key"),
        (b'{"instances": [{"pulse": 88}], "threshold": [0.1]}', "range"),
        (b'{"instances": [{"pulse": 88}], "model": ["x"]}', "type"),
        (b'{"instances": [{"pulse": 88}], "features": [1]}', "missing"),
        (b'{"instances": [{} {}], "model": "x"}', "json_invalid"),
    ],
)
def test_the_whole_body_of_a_batch_is_validated(client, body, expected_type):
    assert get_error_types(client.post("/predict", content=body)) == [expected_type]


def test_a_duplicate_key_with_the_same_value_is_accepted(client):
    response = client.post("/predict_proba", content=b'{"features": {"pulse": 88, "pulse": 88}}')
    assert response.json() == post_prediction(client, {"pulse": 88})


def test_an_error_names_the_field_behind_an_alias(client):
    (error,) = client.post("/predict", json={"features": {"hr": 900}}).json()["detail"]
    assert (error["loc"], error["field"]) == (["body", "features", "hr"], "pulse")
    assert error["msg"] == f"hr: {error['reason']}"


def test_up_to_twenty_errors_are_returned_together(client):
    response = client.post("/predict", json={"instances": [{"pulse": 77777, "plse": 1}] * 1000})
    locations = [error["loc"] for error in response.json()["detail"]]
    assert len(locations) == 20
    assert locations[:3] == [
        ["body", "instances", 0, "pulse"],
        ["body", "instances", 0, "plse"],
        ["body", "instances", 1, "pulse"],
    ]


def test_an_unknown_model_is_not_found(client):
    response = client.post("/predict", json={"model": "x", "features": {}})
    assert get_error_types(response, 404) == ["unknown_model"]


def test_json_needs_no_content_type(client):
    headers = {"content-type": "application/x-www-form-urlencoded"}
    response = client.post(
        "/predict_proba", content=b'{"features":{"pulse":"88"}}', headers=headers
    )
    assert response.json() == post_prediction(client, {"pulse": 88})


def test_the_row_limit_is_enforced():
    with create_client(max_rows=3) as client:
        assert client.post("/predict", json={"instances": [{}] * 3}).status_code == 200
        response = client.post("/predict", json={"instances": [{}] * 4})
    assert get_error_types(response, 413) == ["too_many"]


def test_too_many_values_are_rejected_before_decoding(client):
    body = b'{"instances": [%b[]]}' % (b"[]," * 5_000_000)
    assert get_error_types(client.post("/predict", content=body), 413) == ["too_many"]


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e308, 1e308) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=4,
)
keys = st.sampled_from(["pulse", "pain", "age", "crt", "tp", "hr", "x"])


@given(record=st.dictionaries(keys, json_values))
def test_any_record_gets_a_probability_or_an_error(client, record):
    response = client.post("/predict_proba", json={"features": record})
    if response.status_code == 200:
        assert 0 < response.json()["probabilities"]["survived"] < 1
    else:
        assert get_error_types(response)


@given(
    record=st.dictionaries(
        keys, st.integers(-2, 130) | st.floats(-1e3, 1e3) | st.sampled_from([True, None, "1", [1]])
    )
)
def test_a_batch_of_one_gets_the_result_or_the_errors_of_its_record(client, record):
    single = client.post("/explain", content=json.dumps({"features": record}))
    batch = client.post("/explain", content=json.dumps({"instances": [record]}))
    if single.status_code == 200:
        assert single.json().items() >= batch.json()["predictions"][0].items()
    else:
        assert get_error_types(batch) == get_error_types(single)
