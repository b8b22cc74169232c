import csv
import io
import os
import pty
import subprocess

import pytest

from tests.support import (
    LOGITSERVE_COMMAND,
    MODELS_DIRECTORY,
    create_environment,
    get_error_types,
    read_positional_colic_rows,
    read_shipped_records,
    run_command,
)

COLIC_PATH = MODELS_DIRECTORY / "data" / "horse-colic.csv"


def parse_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def get_column(text, name):
    return [row[name] for row in parse_csv(text)]


@pytest.fixture(scope="module")
def colic_result():
    result = run_command("predict", "horse-colic", COLIC_PATH)
    assert result.exit_code == 0, result.stderr
    return result


@pytest.fixture
def invalid_last_row_path(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("pulse,note\n" + f"60,{'x' * 100}\n" * 50_000 + "600,\n")
    return path


def test_output_has_the_input_columns_and_then_the_prediction(colic_result):
    rows = parse_csv(colic_result.stdout)
    assert list(rows[0])[-4:] == ["label", "probability_survived", "imputed", "warnings"]
    assert [dict(list(row.items())[:-4]) for row in rows] == read_shipped_records()


def test_unused_columns_are_listed_on_stderr(colic_result):
    assert colic_result.stderr == "Unused columns: hospital_number, split\n"


def test_headerless_rows_are_read_from_standard_input(colic_result):
    rows = read_positional_colic_rows()
    text = "".join("\t".join(f"{cell:f}" for cell in [*row, 1]) + "\n" for row in rows)
    result = run_command("predict", MODELS_DIRECTORY / "horse-colic.joblib", "-", input=text)
    expected = get_column(colic_result.stdout, "probability_survived")
    assert get_column(result.stdout, "probability_survived") == expected


def test_threshold_sets_the_label():
    result = run_command("predict", "horse-colic", COLIC_PATH, "--threshold", 1)
    assert set(get_column(result.stdout, "label")) == {"died"}


def test_table_options_are_applied():
    options = "--missing", "unknown", "--ignore", "pain"
    result = run_command("predict", "horse-colic", *options, input="pulse,pain\nunknown,bogus\n")
    assert {"pulse", "pain"} <= set(get_column(result.stdout, "imputed")[0].split(";"))


def test_error_in_the_last_row_leaves_the_output_file_unchanged(invalid_last_row_path, tmp_path):
    output_path = tmp_path / "out.csv"
    output_path.write_text("earlier")
    result = run_command("predict", "horse-colic", invalid_last_row_path, "--out", output_path)
    assert (result.exit_code, "row 50002" in result.stderr) == (1, True)
    assert (output_path.read_text(), len(list(tmp_path.iterdir()))) == ("earlier", 2)


def test_error_in_the_last_row_prints_no_rows(invalid_last_row_path):
    result = run_command("predict", "horse-colic", invalid_last_row_path)
    assert (result.exit_code, result.stdout) == (1, "")


def test_output_must_not_be_the_input(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("pulse\n60\n")
    assert run_command("predict", "horse-colic", path, "--out", path).exit_code == 2
    assert path.read_text() == "pulse\n60\n"


def test_unknown_model_is_an_error_that_lists_the_models():
    result = run_command("predict", "colic", COLIC_PATH)
    assert (result.exit_code, "admission, horse-colic" in result.stderr) == (1, True)


@pytest.mark.process
def test_terminal_shows_progress(tmp_path):
    controller, terminal = pty.openpty()
    arguments = "predict", "horse-colic", COLIC_PATH, "--out", tmp_path / "out.xlsx"
    environment = create_environment()
    subprocess.run([LOGITSERVE_COMMAND, *arguments], stderr=terminal, env=environment, check=True)
    os.close(terminal)
    output = os.read(controller, 2**16)
    os.close(controller)
    assert b"100%" in output


@pytest.mark.parametrize("route", ["/predict", "/predict_proba"])
def test_upload_gives_the_same_table(client, colic_result, route):
    response = client.post(route, content=COLIC_PATH.read_bytes())
    assert response.content == colic_result.stdout_bytes
    assert response.headers["unused-columns"] == "hospital_number,split"


@pytest.mark.parametrize("route", ["/predict", "/predict_proba"])
def test_upload_gives_the_same_json_as_a_batch(client, route):
    headers = {"accept": "application/json"}
    response = client.post(route, content=COLIC_PATH.read_bytes(), headers=headers)
    expected = client.post(route, json={"instances": read_positional_colic_rows()})
    results = response.json()
    assert [result.pop("row") for result in results["predictions"]] == list(range(2, 368))
    assert results == expected.json()


@pytest.mark.parametrize(
    ("route", "body", "expected_status"),
    [
        ("/predict?model=admission", {"content": "gpa\n7\n"}, 422),
        ("/predict", {"files": {"file": b"pulse\n60"}}, 415),
        ("/predict", {"content": "pulse\n" + "60\n" * 50_001}, 413),
        ("/models/admission/evaluate", {"content": "gpa\n3\n"}, 422),
    ],
    ids=["invalid-cell", "multipart", "row-limit", "no-outcome"],
)
def test_invalid_upload_is_rejected(client, route, body, expected_status):
    assert get_error_types(client.post(route, **body), expected_status)


def test_upload_counts_its_rows_with_warnings(client):
    response = client.post("/predict", content="horse,pulse\nA,60\nB,\nC,290\n")
    assert response.headers["rows-with-warnings"] == "2"
