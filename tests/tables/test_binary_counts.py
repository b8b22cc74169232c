"""A count that was only 0 or 1 in the training data."""

import csv
import io

import pytest

import logitserve
from logitserve.exceptions import PredictionWarning
from tests.support import run_command


@pytest.fixture
def model_path(tmp_path):
    rows = [f"{index * 7 % 23 / 2},{index % 2},{int(index % 3 == 0)}\n" for index in range(40)]
    data_path, model_path = tmp_path / "train.csv", tmp_path / "claims.joblib"
    data_path.write_text("size,claims,y\n" + "".join(rows))
    assert run_command("train", data_path, "--target", "y", "--out", model_path).exit_code == 0
    return model_path


def test_larger_count_in_a_table_is_imputed_with_a_warning(model_path):
    result = run_command("predict", model_path, "-", input="size,claims\n3,1\n3,2\n")
    known, unknown = csv.DictReader(io.StringIO(result.stdout))
    assert (known["imputed"], unknown["imputed"]) == ("", "claims")
    assert "claims is 2" in unknown["warnings"]


def test_larger_count_in_a_record_is_imputed_with_a_warning(model_path):
    with pytest.warns(PredictionWarning, match="claims"):
        logitserve.load_model(model_path).predict([{"size": 3, "claims": 2}])
