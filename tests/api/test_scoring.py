import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import logitserve
from tests.support import MODELS_DIRECTORY, read_positional_colic_rows

COLIC_PATH = MODELS_DIRECTORY / "data" / "horse-colic.csv"
ROWS = read_positional_colic_rows()

ignore_row_warnings = pytest.mark.filterwarnings("ignore::logitserve.PredictionWarning")


def read_polars_frame(path):
    return pl.read_csv(path, infer_schema_length=None)


@pytest.fixture
def model():
    return logitserve.load_model("horse-colic")


@pytest.fixture(scope="module")
def expected_results(client):
    return client.post("/explain", json={"instances": ROWS}).json()["predictions"]


@ignore_row_warnings
@pytest.mark.parametrize(
    "read_data",
    [
        pd.read_csv,
        read_polars_frame,
        lambda path: pa.table(read_polars_frame(path)),
        lambda path: read_polars_frame(path).to_dicts(),
        lambda path: np.array(ROWS),
        lambda path: ROWS,
        lambda path: path,
        str,
    ],
    ids=["pandas", "polars", "arrow", "dicts", "array", "lists", "path", "str"],
)
def test_every_kind_of_data_gives_the_results_of_http(model, expected_results, read_data):
    data = read_data(COLIC_PATH)
    probabilities = [list(result["probabilities"].values()) for result in expected_results]
    assert model.explain(data) == expected_results
    assert model.predict_proba(data).tolist() == probabilities
    assert model.predict(data).tolist() == [result["label"] for result in expected_results]


@ignore_row_warnings
@pytest.mark.parametrize("create_frame", [pd.DataFrame, pl.DataFrame])
def test_row_without_values_has_its_own_result(model, create_frame):
    results = model.explain(create_frame({"pulse": [None, 60, None]}))
    assert ["pulse" in result["imputed"] for result in results] == [True, False, True]


@ignore_row_warnings
def test_long_frame_keeps_its_row_order(model):
    pulses = np.random.default_rng(0).integers(40, 140, 5000)
    expected = model.predict_proba(pd.DataFrame({"pulse": range(40, 140)}))[pulses - 40]
    assert (model.predict_proba(pd.DataFrame({"pulse": pulses})) == expected).all()


@pytest.mark.parametrize("method", ["predict", "predict_proba", "explain"])
def test_row_warnings_are_issued_once_at_the_callers_line(model, method):
    with warnings.catch_warnings(record=True, action="always") as caught:
        getattr(model, method)([{"pulse": 60}, *[{"pulse": 290}, {}] * 2000])
    (warning,) = caught
    assert (warning.category, warning.filename) == (logitserve.PredictionWarning, __file__)
    assert str(warning.message).count("2000 rows") == 2


def test_invalid_value_raises_an_error_with_its_feature(model):
    with pytest.raises(logitserve.InputValidationError) as caught:
        model.predict_proba(pd.DataFrame({"pulse": [60, 600]}))
    assert [error.field for error in caught.value.errors] == ["pulse"]


@pytest.mark.parametrize("data", [{"pulse": 60}, [], np.ones(21), np.ones((2, 3)), None])
def test_data_of_the_wrong_shape_is_rejected(model, data):
    with pytest.raises(logitserve.InputValidationError):
        model.predict_proba(data)


@pytest.mark.parametrize(("threshold", "expected"), [(0, "survived"), (1, "died")])
def test_threshold_sets_the_label(model, threshold, expected):
    assert model.predict([{"pulse": 60}], threshold=threshold).tolist() == [expected]
    assert model.explain([{"pulse": 60}], threshold=threshold)[0]["label"] == expected


@pytest.mark.parametrize("options", [{"threshold": 1.5}, {"threshold": np.nan}, {"decimal": ";"}])
def test_invalid_option_is_rejected(model, options):
    with pytest.raises(logitserve.InputValidationError):
        model.predict([{"pulse": 60}], **options)


def test_unknown_option_is_a_type_error(model):
    with pytest.raises(TypeError, match="ignored"):
        model.predict([{"pulse": 60}], ignored="pain")


@pytest.mark.parametrize("options", [{"ignore": "pain"}, {"ignore": ["pain"]}, {"missing": -999}])
def test_table_option_takes_one_value_or_several(model, options):
    results = model.explain([{"pulse": 60, "pain": -999}], **options)
    assert results == model.explain([{"pulse": 60}])


def test_evaluation_equals_that_of_http(model, client):
    response = client.post("/models/horse-colic/evaluate", content=COLIC_PATH.read_bytes())
    assert logitserve.evaluate_model(model, pd.read_csv(COLIC_PATH)) == response.json()


def test_predictions_of_a_frame_are_written_in_the_format_of_the_suffix(model, tmp_path):
    frame = pd.DataFrame({"pulse": [40, 120]})
    logitserve.write_predictions(model, frame, tmp_path / "scored.tsv")
    written = pl.read_csv(tmp_path / "scored.tsv", separator="\t")
    assert written["probability_survived"].to_list() == model.predict_proba(frame)[:, 1].tolist()
