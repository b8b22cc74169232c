import numpy as np
import pandas as pd
import polars as pl
import pytest

from logitserve.exceptions import InputValidationError
from logitserve.tables.inference import infer_spec
from logitserve.tables.options import TableOptions
from tests.tables.support import create_workbook


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "customer_id": np.arange(100) // 2 * 7,
            "name": [f"Zoë {number}" for number in range(100)],
            "joined": pd.date_range("2024-01-01", periods=100),
            "country": "NZ",
            "width": np.where(np.arange(100) % 10, random.normal(size=100).round(2), np.nan),
            "weight": [f"{number} kg" for number in random.integers(50, 90, 100)],
            "plan": random.choice(["basic", "Plus"], 100),
            "insured": random.random(100) < 0.5,
            "churned": random.choice(["yes", "no"], 100),
        }
    )


def to_csv_bytes(frame):
    return frame.to_csv(index=False).encode()


def to_workbook(frame):
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return create_workbook(data=[list(frame), *rows])


def test_column_types_are_inferred(frame):
    spec = infer_spec(to_csv_bytes(frame), "churned").spec
    assert [(f.name, f.unit, [level.name for level in f.levels]) for f in spec.fields] == [
        ("width", "", []),
        ("weight", "kg", []),
        ("plan", "", ["basic", "Plus"]),
        ("insured", "", ["False", "True"]),
    ]


def test_repeated_id_groups_the_rows(frame):
    dataset, _ = infer_spec(frame, "churned").read_dataset()
    np.testing.assert_array_equal(dataset.groups, np.arange(100) // 2)


@pytest.mark.parametrize(
    "convert",
    [
        pytest.param(pd.DataFrame, id="pandas"),
        pytest.param(
            lambda frame: frame.astype({"width": "float32", "plan": "category"}), id="typed"
        ),
        pytest.param(pl.from_pandas, id="polars"),
        pytest.param(lambda frame: frame.to_dict("records"), id="dicts"),
        pytest.param(to_workbook, id="workbook", marks=pytest.mark.process),
    ],
)
def test_every_source_gives_the_result_of_csv(frame, convert):
    actual = infer_spec(convert(frame), "churned")
    expected = infer_spec(to_csv_bytes(frame), "churned")
    assert (actual.spec, actual.notes) == (expected.spec, expected.notes)
    np.testing.assert_array_equal(
        actual.read_dataset()[0].values, expected.read_dataset()[0].values
    )


@pytest.mark.parametrize("source", [b"1.5,0\n2.5,1\n4,1\n", np.array([[1.5, 0], [2.5, 1], [4, 1]])])
def test_target_of_a_headerless_table_is_a_position(source):
    dataset, _ = infer_spec(source, 2).read_dataset()
    assert (dataset.values.tolist(), dataset.outcomes.tolist()) == ([[1.5], [2.5], [4]], [0, 1, 1])


@pytest.mark.parametrize(
    ("outcomes", "positive", "expected"),
    [
        (["alive", "dead"], None, ["dead", "alive"]),
        (["no", "yes"], "NO", ["yes", "no"]),
        (["fraud", "not fraud"], None, ["not fraud", "fraud"]),
        (["+", "-"], None, ["-", "+"]),
        (["employed", "unemployed"], None, ["unemployed", "employed"]),
        (["abnormal", "normal"], None, ["normal", "abnormal"]),
        ([True, False], None, ["False", "True"]),
        ([0.0, 1.0], 0.0, ["1", "0"]),
    ],
)
def test_class_order(outcomes, positive, expected):
    frame = pd.DataFrame({"x": [1, 2], "y": outcomes})
    assert infer_spec(frame, "y", positive=positive).spec.class_names == expected


def test_ignored_column_is_left_out(frame):
    spec = infer_spec(frame, "churned", TableOptions(ignore=("Plan",))).spec
    assert "plan" not in spec.feature_names


@pytest.mark.parametrize(
    ("target", "positive"), [("churn", None), ("country", None), ("width", None), ("plan", "gold")]
)
def test_unusable_target_is_rejected(frame, target, positive):
    with pytest.raises(InputValidationError):
        infer_spec(frame, target, positive=positive)


def test_layout_is_recorded(frame):
    table = infer_spec(frame, "churned", TableOptions(ignore=("plan",))).spec.table
    assert (table.columns, table.has_header) == (tuple(frame), True)
    assert table.left_out == ("customer_id", "name", "joined", "country", "plan")


def test_ignored_subject_id_groups_the_rows(frame):
    dataset, _ = infer_spec(frame, "churned", TableOptions(ignore=("customer_id",))).read_dataset()
    np.testing.assert_array_equal(dataset.groups, np.arange(100) // 2)


def test_named_grouping_column_is_left_out(frame):
    spec = infer_spec(frame.assign(ward=np.arange(100) % 12), "churned", group_by="Ward").spec
    assert (spec.evaluation.group_by, spec.table.left_out[-1]) == ("ward", "ward")


def test_unknown_ignored_column_is_rejected(frame):
    with pytest.raises(InputValidationError):
        infer_spec(frame, "churned", TableOptions(ignore=("plna",)))


def test_headerless_words_train_on_every_row():
    result = infer_spec(b"blue,small,no\nred,big,yes\n" * 3, 3)
    assert (len(result.read_dataset()[0].outcomes), result.spec.table.has_header) == (6, False)


def test_header_is_not_read_as_data_when_the_target_is_a_position():
    with pytest.raises(InputValidationError):
        infer_spec(b"colour,sold\n" + b"blue,yes\nred,yes\n" * 3, 2)


def test_spellings_of_a_class_are_merged():
    frame = pd.DataFrame({"x": [1, 2, 3, 5], "y": ["yes", "no", "Y", "FALSE"]})
    assert infer_spec(frame, "y").read_dataset()[0].outcomes.tolist() == [1, 0, 1, 0]
