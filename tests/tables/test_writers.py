import io

import openpyxl
import pytest

from logitserve import train_model
from logitserve.exceptions import LimitExceededError
from logitserve.tables.scoring import write_scored_table
from logitserve.tables.writers import write_rows
from tests.tables.support import SAMPLE_CSV, get_column, open_source, score_to_bytes, score_to_rows


@pytest.mark.parametrize("cell", ["=1+1", "-1+1", "+1-555-0100", "-e1", "@a", "-inf"])
def test_csv_escapes_formulas_only(colic_model, cell):
    rows = score_to_rows(colic_model, f"pulse,note\n60,{cell}\n60,-1.5\n60,\n60,007\n")
    assert get_column(rows, "note") == [f"'{cell}", "-1.5", "", "007"]


def test_csv_escapes_imputed_names_that_together_form_a_formula():
    records = [{"-1": i % 5, "-2": i % 7, "x": i % 11, "y": i % 2} for i in range(200)]
    model = train_model(records, target="y", linear=True).logistic_model
    rows = score_to_rows(model, [{"x": 1}, {"-2": 1, "x": 1}])
    assert get_column(rows, "imputed") == ["'-1;-2", "-1"]


def test_csv_of_empty_records_has_only_the_prediction_columns(colic_model):
    rows = score_to_rows(colic_model, [{}, {}])
    (expected,) = score_to_rows(colic_model, [{"pulse": None}])
    del expected["pulse"]
    assert rows == [expected, expected]


def test_workbook_keeps_text_as_text(colic_model):
    content = score_to_bytes(colic_model, "id,note,pulse\n007,=1+1,60\n", "xlsx")
    sheet = openpyxl.load_workbook(io.BytesIO(content)).active
    cells = [(cell.value, cell.data_type) for cell in sheet[2][:3]]
    assert cells == [("007", "s"), ("=1+1", "s"), (60, "n")]


def test_workbook_does_not_truncate_a_cell(colic_model):
    with pytest.raises(LimitExceededError):
        score_to_bytes(colic_model, f"pulse,note\n60,{'x' * 40_000}\n", "xlsx")


def test_input_column_is_not_overwritten(colic_model):
    (row,) = score_to_rows(colic_model, "label,pulse\nmine,60\n")
    assert (row["label"], row["label_2"]) == ("mine", "survived")


def test_warnings_column_has_the_models_messages(colic_model):
    score = colic_model.score_record(colic_model.feature_parser.parse_record({"pulse": 290}))
    rows = score_to_rows(colic_model, "pulse\n60\n290\n")
    assert get_column(rows, "warnings") == ["", score.warnings[0].message]


def test_callback_receives_the_scores_of_every_row(colic_model):
    blocks, reader = [], open_source(colic_model, SAMPLE_CSV)
    write_scored_table(io.BytesIO(), "csv", colic_model, reader, on_scores=blocks.append)
    assert sum(map(len, blocks)) == 2


@pytest.mark.parametrize(
    ("table_format", "expected"),
    [("csv", b'a,b\n60,"x,""y"""\n,38.1\n'), ("tsv", b'a\tb\n60\t"x,""y"""\n\t38.1\n')],
)
def test_plain_rows_are_written(table_format, expected):
    write_rows(file := io.BytesIO(), table_format, ["a", "b"], [[60.0, 'x,"y"'], [None, 38.1]])
    assert file.getvalue() == expected


def test_table_without_rows_has_a_header():
    write_rows(file := io.BytesIO(), "csv", ["a", "b"], [])
    assert file.getvalue() == b"a,b\n"
