"""Binary input can hold a signaling NaN, which `np.fmax` propagates and arithmetic warns about."""

import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import logitserve

DTYPES = ["<f2", "<f4", "<f8"]


def create_rows(dtype, row_count):
    """Return admission rows with quiet NaNs, and the same rows with signaling NaNs."""
    quiet = np.array([[np.nan, 3.5, np.nan], [600, np.nan, 2]] * row_count, dtype)[:row_count]
    signaling, bits_dtype = quiet.copy(), dtype.replace("f", "u")
    signaling.view(bits_dtype)[np.isnan(quiet)] = np.array(np.inf, dtype).view(bits_dtype) + 1
    return quiet, signaling


def post_tensor(client, rows):
    tensor = {"name": "x", "shape": rows.shape, "datatype": f"FP{8 * rows.itemsize}"}
    header = json.dumps({"inputs": [tensor | {"parameters": {"binary_data_size": rows.nbytes}}]})
    return client.post(
        "/v2/models/admission/infer",
        content=header.encode() + rows.tobytes(),
        headers={"inference-header-content-length": str(len(header))},
    )


def post_parquet(client, rows):
    pq.write_table(pa.table(list(rows.T), ["gre", "gpa", "rank"]), file := io.BytesIO())
    headers = {"accept": "application/json"}
    return client.post("/predict_proba?model=admission", content=file.getvalue(), headers=headers)


@pytest.mark.parametrize("post_rows", [post_tensor, post_parquet])
@pytest.mark.parametrize("row_count", [1, 2, 101])
@pytest.mark.parametrize("dtype", DTYPES)
def test_signaling_nan_in_a_request_is_missing(client, post_rows, row_count, dtype):
    expected, actual = (post_rows(client, rows) for rows in create_rows(dtype, row_count))
    assert actual.status_code == 200, actual.text
    assert actual.json() == expected.json()


@pytest.mark.parametrize("row_count", [1, 2, 101])
@pytest.mark.parametrize("dtype", DTYPES)
def test_signaling_nan_in_an_array_is_missing(row_count, dtype):
    model = logitserve.load_model("admission")
    expected, actual = map(model.predict_proba, create_rows(dtype, row_count))
    np.testing.assert_array_equal(actual, expected)
