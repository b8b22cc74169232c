import subprocess
import sys

import numpy as np
import pytest

from logitserve.exceptions import InputValidationError, LimitExceededError
from logitserve.tables.reader import open_table
from tests.support import MODELS_DIRECTORY, read_shipped_records
from tests.tables.support import SAMPLE_CSV, get_column, get_first_error, open_source, score_to_rows


def test_row_gets_the_result_of_a_json_record(colic_model):
    record = {"pulse": 88, "abdominal_distension": "severe"}
    expected = colic_model.score_record(colic_model.feature_parser.parse_record(record))
    row = score_to_rows(colic_model, SAMPLE_CSV)[1]
    assert float(row["probability_survived"]) == expected.probability
    assert tuple(row["imputed"].split(";")) == expected.imputed


@pytest.mark.parametrize(
    ("content", "code", "location", "field", "option"),
    [
        ("a,b\n1,2\n", "no_field", (), None, None),
        ("1,2,3\n", "no_field", (), None, None),
        ("plse,pain\n60,1\n", "unknown_field", ("body", "plse"), "pulse", "ignore"),
        (
            "Temp (K),pain\n310,1\n",
            "unknown_field",
            ("body", "Temp (K)"),
            "rectal_temperature",
            "ignore",
        ),
        ("pulse,hr\n60,70\n", "value_error", ("body", 2, "hr"), "pulse", None),
        ("pulse,note\n88,a\n \n \n999,b\n", "value_error", ("body", 5, "pulse"), "pulse", None),
        (
            "pulse\n" + "60\n" * 3000 + "\n6o\n",
            "value_error",
            ("body", 3003, "pulse"),
            "pulse",
            None,
        ),
        ("pulse\ninf\n", "value_error", ("body", 2, "pulse"), "pulse", "missing"),
        ("pulse,pain\n60,not taken\n", "value_error", ("body", 2, "pain"), "pain", "missing"),
        ("pulse,pain\n60,severe\n", "value_error", ("body", 2, "pain"), "pain", None),
        ("distension\nNone\nnone\n", "value_error", (), "abdominal_distension", "missing"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_error_details(colic_model, content, code, location, field, option):
    error = get_first_error(colic_model, content)
    assert (error.code, error.location, error.field, error.option) == (
        code,
        location,
        field,
        option,
    )


def test_reason_is_the_value_parsers_error(colic_model):
    expected = colic_model.feature_parser.resolver.resolve("pain").parse("not taken").error
    assert get_first_error(colic_model, "pulse,pain\n60,not taken\n").reason == expected


def test_suggested_option_is_quoted_for_shell_and_url(colic_model):
    message = get_first_error(colic_model, "pulse,pain\n60,not taken\n").message
    assert "--missing 'pain=not taken'" in message
    assert "?missing=pain%3Dnot%20taken" in message


def test_missing_option_adds_a_token(colic_model):
    rows = score_to_rows(colic_model, "pulse,distension\n60,None\n60,none\n", missing=("None",))
    assert ["abdominal_distension" in row["imputed"] for row in rows] == [True, False]


def test_ignored_column_is_neither_parsed_nor_listed(colic_model):
    reader = open_source(colic_model, "plse,pain,note\n60,1,a\n", ignore=("plse",))
    assert reader.unused_columns == ["note"]


def test_headerless_file_keeps_its_first_row(admission_model):
    assert len(score_to_rows(admission_model, "Applicants\n,3.67,\n500,3,1\n600,3,2\n")) == 3


def test_short_first_row_is_not_skipped_as_a_title(admission_model):
    assert get_first_error(admission_model, "660,3.67\n500,3,1\n600,3,2\n").code == "value_error"


def test_column_entirely_on_another_scale_is_rejected(admission_model):
    assert get_first_error(admission_model, "gre,gpa\n330,3.5\n310,3\n").field == "gre"


def test_one_value_above_the_other_scale_validates_the_column(admission_model):
    rows = score_to_rows(admission_model, "gre,gpa\n330,3.5\n600,3\n")
    assert get_column(rows, "warnings") == ["", ""]


def test_row_limit_is_inclusive(colic_model):
    content = SAMPLE_CSV.encode()
    assert len(open_table(content, colic_model.spec, max_row_count=2).read_matrix()) == 2
    with pytest.raises(LimitExceededError) as raised:
        open_table(content, colic_model.spec, max_row_count=1).read_matrix()
    assert (raised.value.errors[0].code, raised.value.errors[0].location) == ("too_many", ("body",))


def test_dataset_has_the_specs_groups_and_holdout(colic_model):
    path = MODELS_DIRECTORY / "data" / "horse-colic.csv"
    dataset, _ = open_table(path, colic_model.spec, for_training=True).read_dataset()
    records = read_shipped_records()
    assert dataset.holdout_mask.tolist() == [record["split"] == "test" for record in records]
    subjects = get_column(records, "hospital_number")
    assert len(set(zip(subjects, dataset.groups, strict=True))) == len(set(subjects))
    assert dataset.groups.max() + 1 == len(set(subjects))


def test_dataset_counts_rows_without_an_outcome(colic_model):
    reader = open_source(colic_model, "pulse,outcome\n60,survived\n70,\n80,died\n")
    dataset, unlabelled_count = reader.read_dataset()
    assert (dataset.outcomes.tolist(), unlabelled_count) == ([1, 0], 1)


def test_labelled_blocks_have_nan_for_a_missing_outcome(colic_model):
    reader = open_source(colic_model, "pulse,outcome\n60,survived\n70,\n")
    ((_, outcomes),) = reader.iter_labelled_blocks()
    np.testing.assert_array_equal(outcomes, [1, np.nan])


@pytest.mark.parametrize(
    ("content", "location"),
    [
        ("pulse\n60\n", ()),
        ("pulse,outcome\n60,\n", ()),
        ("pulse,outcome\n60,maybe\n", ("body", 2, "outcome")),
    ],
)
def test_absent_or_invalid_outcomes_are_rejected(colic_model, content, location):
    with pytest.raises(InputValidationError) as raised:
        open_source(colic_model, content).read_dataset()
    assert raised.value.errors[0].location == location


@pytest.mark.process
def test_options_module_does_not_load_pyarrow():
    code = "import sys, logitserve.tables.options; assert 'pyarrow' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
