import csv

import msgspec
import pytest

from tests.support import MODELS_DIRECTORY, run_command

COLIC_TEXT = (MODELS_DIRECTORY / "data" / "horse-colic.csv").read_text()
TEXT_WITH_UNLABELLED_ROW = COLIC_TEXT + "1,train,1" + "," * 21 + "\n"


@pytest.fixture(scope="module")
def metrics():
    result = run_command("evaluate", "horse-colic", "-", "--json", input=TEXT_WITH_UNLABELLED_ROW)
    return msgspec.json.decode(result.stdout)


def test_rows_without_an_outcome_are_counted(metrics):
    assert (metrics["n"], metrics["rows_without_outcome"]) == (366, 1)


def test_error_rate_agrees_with_predict(metrics):
    lines = run_command("predict", "horse-colic", input=COLIC_TEXT).stdout.splitlines()
    error_count = sum(row["label"] != row["outcome"] for row in csv.DictReader(lines))
    assert metrics["error_rate"] == error_count / 366


def test_route_gives_the_same_metrics(client, metrics):
    response = client.post("/models/horse-colic/evaluate", content=TEXT_WITH_UNLABELLED_ROW)
    assert response.json() == metrics | {"unused_columns": ["hospital_number", "split"]}


def test_text_output_has_the_metrics(metrics):
    result = run_command("evaluate", "horse-colic", input=COLIC_TEXT)
    values = dict(line.split()[:2] for line in result.stdout.splitlines()[1:])
    assert (values["n"], values["auc"]) == ("366", f"{metrics['auc']:.3f}")


def test_report_is_written_with_charts(tmp_path):
    run_command("evaluate", "horse-colic", "--report", tmp_path / "report.html", input=COLIC_TEXT)
    assert "<svg" in (tmp_path / "report.html").read_text()
