"""The Open Inference Protocol. Its errors have no type, so tests look for the offending value."""

import json
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import create_client, read_positional_colic_rows

INFER_PATH = "/v2/models/horse-colic/infer"
HEADER_LENGTH = "inference-header-content-length"
ROWS = read_positional_colic_rows()


def create_tensor(name, datatype, shape, data):
    return {"name": name, "datatype": datatype, "shape": shape, "data": data}


def post_json(client, *inputs, **members):
    return client.post(INFER_PATH, json={"inputs": inputs, **members})


def post_binary(client, datatype, shape, data, name="x", **members):
    parameters = {"binary_data_size": len(data)}
    tensor = create_tensor(name, datatype, shape, None) | {"parameters": parameters}
    header = json.dumps({"inputs": [tensor], **members}).encode()
    return client.post(INFER_PATH, content=header + data, headers={HEADER_LENGTH: str(len(header))})


def get_probabilities(response):
    assert response.status_code == 200, response.text
    return response.json()["outputs"][-1]["data"]


def get_expected_probabilities(client, records):
    results = client.post("/predict_proba", json={"instances": records}).json()["predictions"]
    return [value for result in results for value in result["probabilities"].values()]


def get_error(response, expected_status=400):
    assert (response.status_code, list(response.json())) == (expected_status, ["error"])
    return response.json()["error"]


@pytest.fixture(params=[1, 2, 366, 366 * 15])
def rows(request):
    """One record, batches that are scored in the event loop, and one for the worker thread."""
    return (ROWS * 15)[: request.param]


def test_server_lists_binary_extension(client):
    assert client.get("/v2").json()["extensions"] == ["binary_tensor_data"]


def test_server_is_live(client):
    assert client.get("/v2/health/live").json() == {"live": True}


def test_server_is_ready(client):
    assert client.get("/v2/health/ready").json() == {"live": True, "ready": True}


def test_model_metadata_gives_input_shape(client, colic_model):
    metadata = client.get(f"/v2/models/horse-colic/versions/{colic_model.version}").json()
    assert metadata["inputs"][0]["shape"] == [-1, 21]


def test_model_is_ready(client):
    assert client.get("/v2/models/admission/ready").json() == {"name": "admission", "ready": True}


@pytest.mark.parametrize("path", ["models/x/ready", "models/horse-colic/versions/1", "unknown"])
def test_unknown_path_is_not_found(client, path):
    assert get_error(client.get(f"/v2/{path}"), 404)


def test_closed_service_leaves_only_probes_open():
    with create_client(scoring_key="a-key-for-scoring-only") as client:
        assert get_error(client.get("/v2"), 401)
        assert get_error(post_json(client), 401)
        assert client.get("/v2/health/ready").is_success


@pytest.mark.parametrize(("datatype", "dtype"), [("FP64", "<f8"), ("FP32", "<f4")])
def test_binary_matrix_matches_predict_proba(client, rows, datatype, dtype):
    array = np.where(np.array(rows) == 0, np.nan, rows).astype(dtype)
    response = post_binary(client, datatype, array.shape, array.tobytes())
    assert get_probabilities(response) == get_expected_probabilities(client, rows)


@pytest.mark.parametrize(
    ("datatype", "encode_rows"),
    [
        pytest.param("FP64", list, id="nested"),
        pytest.param("FP32", lambda rows: np.float32(rows).ravel().tolist(), id="rounded"),
        pytest.param("FP64", lambda rows: [x or None for row in rows for x in row], id="nulls"),
        pytest.param("BYTES", lambda rows: [str(x) for row in rows for x in row], id="strings"),
    ],
)
def test_json_matrix_matches_predict_proba(client, rows, datatype, encode_rows):
    response = post_json(client, create_tensor("x", datatype, [len(rows), 21], encode_rows(rows)))
    assert get_probabilities(response) == get_expected_probabilities(client, rows)


def test_named_columns_match_predict_proba(client, colic_model, rows):
    columns = zip(colic_model.spec.positional_names, np.array(rows).T.tolist(), strict=True)
    tensors = [create_tensor(name, "FP64", [len(rows)], column) for name, column in columns]
    response = post_json(client, *reversed(tensors))
    assert get_probabilities(response) == get_expected_probabilities(client, rows)


def test_small_body_with_many_rows_matches_predict_proba(client):
    response = post_binary(client, "UINT8", [4000], bytes([60]) * 4000, "pulse")
    assert get_probabilities(response) == get_expected_probabilities(client, [{"pulse": 60}]) * 4000


def test_binary_strings_match_predict_proba(client):
    data = b"".join(struct.pack("<I", len(word)) + word for word in (b"Extreme", b""))
    expected = get_expected_probabilities(client, [{"pain": "extreme"}, {}])
    assert get_probabilities(post_binary(client, "BYTES", [2], data, "pain")) == expected


def test_response_repeats_id(client):
    response = post_json(client, create_tensor("pulse", "FP64", [1], [60]), id="42")
    assert response.json()["id"] == "42"


@pytest.mark.parametrize(("threshold", "expected"), [(0.5, [1, 0]), (0, [1, 1]), (1, [0, 0])])
def test_threshold_decides_class(client, threshold, expected):
    tensor = create_tensor("packed_cell_volume", "FP64", [2], [38, 70])
    response = post_json(client, tensor, parameters={"threshold": threshold})
    assert response.json()["outputs"][0]["data"] == expected


@pytest.mark.parametrize(
    ("data", "is_imputed"), [([60], False), ([60, 70], False), ([60, None], True)]
)
def test_imputed_lists_fields_missing_in_any_row(client, data, is_imputed):
    response = post_json(client, create_tensor("pulse", "FP64", [len(data)], data))
    assert ("pulse" in response.json()["parameters"]["imputed"].split(";")) is is_imputed


def test_warnings_cover_all_rows(client):
    response = post_json(client, create_tensor("pulse", "FP64", [2], [60, None]))
    expected = client.post("/predict", json={"features": {}}).json()["warnings"]
    assert [response.json()["parameters"]["warnings"]] == expected


def test_requested_output_is_binary(client):
    outputs = [{"name": "predict_proba", "parameters": {"binary_data": True}}]
    response = post_binary(client, "UINT8", [2, 1], bytes([40, 120]), "pulse", outputs=outputs)
    json_size = int(response.headers[HEADER_LENGTH])
    (output,) = json.loads(response.content[:json_size])["outputs"]
    expected = get_expected_probabilities(client, [{"pulse": 40}, {"pulse": 120}])
    assert output["shape"] == [2, 2]
    assert np.frombuffer(response.content[json_size:]).tolist() == expected


@pytest.mark.parametrize(
    ("inputs", "fragment"),
    [
        ([], "inputs"),
        ([create_tensor("x", "FP64", [1, 20], [0] * 20)], "[rows, 21]"),
        ([create_tensor("x", "FP64", [2, 21], [0] * 21)], "[2, 21]"),
        ([create_tensor("x", "FP64", [0, 21], [])], "rows"),
        ([create_tensor("x", "FP64", [100, 21], [[0] * 20, [0] * 22] * 50)], "[100, 21]"),
        ([create_tensor("x", "FP64", [100, 21], [[0] * 20 + [[0]]] * 100)], "row 0"),
        ([create_tensor("x", "FP128", [1, 21], [0] * 21)], "FP128"),
        ([create_tensor("plse", "FP64", [1000], [60] * 1000)], "plse"),
        ([create_tensor("temp", "FP64", [1000], [38] * 999 + [385])], "row 999: temp"),
        ([create_tensor("pulse", "FP64", [1000], [60] * 999 + [True])], "row 999: pulse"),
        ([create_tensor("pulse", "FP64", [2], [60, 10**400])], "pulse"),
        ([create_tensor("pulse", "FP64", [1], [60])] * 2, "name"),
        (
            [create_tensor("pulse", "FP64", [1], [60]), create_tensor("pain", "FP64", [2], [1, 1])],
            "[[1], [2]]",
        ),
    ],
)
def test_invalid_inputs_are_rejected(client, inputs, fragment):
    assert fragment in get_error(post_json(client, *inputs))


@pytest.mark.parametrize("header_length", ["", "-1", "1.0", "3", "9" * 5000])
def test_invalid_header_length_is_rejected(client, header_length):
    assert get_error(client.post(INFER_PATH, content="{}", headers={HEADER_LENGTH: header_length}))


@pytest.mark.parametrize("row_count", [50_001, 2**40])
def test_too_many_rows_are_rejected(client, row_count):
    assert get_error(post_binary(client, "UINT8", [row_count], bytes(50_001), "pulse"), 413)


@given(
    datatype=st.sampled_from(["FP16", "FP32", "FP64", "BF16", "INT8", "UINT64", "BOOL", "BYTES"]),
    row_count=st.integers(0, 4),
    data=st.integers(0, 4).flatmap(lambda size: st.binary(min_size=4 * size, max_size=4 * size)),
)
def test_arbitrary_bytes_are_scored_or_rejected(client, datatype, row_count, data):
    response = post_binary(client, datatype, [row_count], data, "pulse")
    assert (response.status_code, "error" in response.json()) in [(200, False), (400, True)]


@pytest.mark.parametrize("data", [ROWS[:2], ROWS[0] + ROWS[1]], ids=["nested", "flat"])
@pytest.mark.parametrize("shape", [[-1, 21], [2, -1]])
def test_json_dimension_is_inferred(client, shape, data):
    response = post_json(client, create_tensor("x", "FP64", shape, data))
    assert get_probabilities(response) == get_expected_probabilities(client, ROWS[:2])


@pytest.mark.parametrize(
    ("datatype", "data"),
    [("INT16", struct.pack("<2h", 60, 60)), ("BYTES", b"\x02\x00\x00\x0060" * 2)],
)
def test_binary_dimension_is_inferred(client, datatype, data):
    response = post_binary(client, datatype, [-1], data, "pulse")
    assert get_probabilities(response) == get_expected_probabilities(client, [{"pulse": 60}] * 2)


@pytest.mark.parametrize("shape", [[-1, -1], [-1, 0], [-1, 20], [-2, 21]])
def test_unresolvable_shape_is_rejected(client, shape):
    assert "shape" in get_error(post_json(client, create_tensor("x", "FP64", shape, ROWS[0])))


@pytest.mark.parametrize("content_type", ["np", "pd"])
def test_mlserver_request_gets_one_column_of_classes(client, content_type):
    tensor = create_tensor("packed_cell_volume", "FP64", [2, 1], [38, 70])
    response = post_json(client, tensor, parameters={"content_type": content_type})
    assert response.json()["outputs"] == [
        create_tensor("predict", "INT64", [2, 1], [1, 0]) | {"parameters": {"content_type": "np"}}
    ]


def post_json_column(client, data):
    tensor = create_tensor("pain", "BYTES", [len(data), 1], data)
    return post_json(client, tensor | {"parameters": {"content_type": "pd_json"}})


def test_json_column_matches_predict_proba(client):
    expected = get_expected_probabilities(client, [{"pain": "extreme"}, {"pain": 1}, {}])
    assert get_probabilities(post_json_column(client, ['"extreme"', "1", "null"])) == expected


@pytest.mark.parametrize("data", [["extreme"], ["[1]"], [1], [1, 2]])
def test_invalid_json_column_is_rejected(client, data):
    assert "pd_json" in get_error(post_json_column(client, data))


def test_output_0_holds_classes(client):
    tensor = create_tensor("packed_cell_volume", "FP64", [2], [38, 70])
    response = post_json(client, tensor, outputs=[{"name": "output-0"}])
    assert response.json()["outputs"] == [create_tensor("output-0", "INT64", [2], [1, 0])]


def test_repository_index_lists_models(client, colic_model):
    entry = {"name": "horse-colic", "version": colic_model.version, "state": "READY", "reason": ""}
    assert entry in client.post("/v2/repository/index").json()


def test_cors_allows_and_exposes_header_length():
    origin = {"origin": "https://example.org"}
    preflight = {
        "access-control-request-method": "POST",
        "access-control-request-headers": HEADER_LENGTH,
    }
    with create_client(cors_origins=origin["origin"]) as client:
        assert client.options(INFER_PATH, headers=origin | preflight).status_code == 200
        headers = client.post(INFER_PATH, headers=origin).headers
        assert HEADER_LENGTH in headers["access-control-expose-headers"]
