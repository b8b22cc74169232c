import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logitserve.tables.inference import infer_spec
from logitserve.tables.options import TableOptions
from logitserve.tables.reader import open_table

RANDOM = np.random.default_rng(0)
AGES = RANDOM.integers(18, 80, 120)
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(RANDOM.integers(0, 700, 120), "D")


def create_csv(name, cells):
    frame = pd.DataFrame({name: cells})
    rows = np.arange(len(frame))
    return frame.assign(base=rows / 4 + 0.1, outcome=rows % 2).to_csv(index=False).encode()


def infer_column(name, cells, **options):
    """Return the column's description, and its parsed values if it is a field."""
    result = infer_spec(create_csv(name, cells), "outcome", TableOptions(**options))
    return result.columns[0], result.read_dataset()[0].values[:, 0]


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("patient_no", np.arange(120) // 6 + 5000, "identifier"),
        ("Subject", np.arange(120) // 6, "identifier"),
        ("ref", np.cumsum(AGES % 3 + 1) + 1000, "identifier"),
        ("ref", np.cumsum(AGES % 4) + 1000, "identifier"),
        ("ref", RANDOM.permutation(120), "identifier"),
        ("owner", [f"P{row // 4:03}" for row in range(120)], "identifier"),
        ("voucher", [f"KX {row}" if row % 4 == 0 else row * 731 for row in range(120)], "text"),
        ("area", [f"{100 + row * 7}xx" for row in range(120)], "text"),
        ("ZIP Code", RANDOM.integers(90000, 96000, 120), "code"),
        ("visit", DAYS.strftime("%Y%m%d"), "date"),
        ("visit", DAYS.strftime("%d/%m/%Y"), "date"),
        ("admitted", (DAYS - pd.Timestamp("1899-12-30")).days, "date"),
    ],
)
def test_label_is_left_out(name, cells, expected):
    column, _ = infer_column(name, cells)
    assert (column.type, column.feature) == (expected, None)


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("body mass index", RANDOM.normal(27, 4, 120).round(2), "number"),
        ("amount_paid", RANDOM.integers(0, 900, 120), "number"),
        ("salary", RANDOM.integers(30000, 50000, 120), "number"),
        ("age", np.sort(AGES), "number"),
        ("visit_number", np.arange(120) % 6, "number"),
        ("region_code", AGES % 5 + 10, "category"),
        ("children", ["0", "1", "2", "3+"] * 30, "category"),
        ("insured", AGES % 2, "boolean"),
        ("insured", ["yes", "N", "TRUE", "0"] * 30, "boolean"),
    ],
)
def test_field_has_its_type(name, cells, expected):
    column, _ = infer_column(name, cells)
    assert (column.type, column.is_left_out) == (expected, False)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1,234.56", "($5.00)", "-$7", "$0.50"], [1234.56, -5, -7, 0.5]),
        (["<5", "6.5", ">90", "12"], [5, 6.5, 90, 12]),
        (["3.25", "########", "-1.5", "2"], [3.25, np.nan, -1.5, 2]),
        (["3.25", "Inf", "-1.5", "-Inf"], [3.25, np.nan, -1.5, np.nan]),
        (["1", "1_", "a", "b"], [0, np.nan, 1, 2]),
        (["1e200", "a", "b", "c"], [np.nan, 0, 1, 2]),
        (["x", None, "X", None], [1, 0, 1, 0]),
        (["NA", "EMEA", "APAC", None], [2, 1, 0, np.nan]),
        (["NA", "red", "blue", None], [np.nan, 1, 0, np.nan]),
        (["None", "none", "slight", None], [np.nan, 0, 1, np.nan]),
    ],
)
def test_cells_are_read(cells, expected):
    np.testing.assert_array_equal(infer_column("x", cells * 5)[1][:4], expected)


def test_junk_cell_is_named_with_its_row():
    column, _ = infer_column("fee", [*AGES[:3], "12,5x", *AGES])
    assert (column.feature.missing, column.missing_count) == (("12,5x",), 1)
    assert "row 5" in column.evidence[0]


def test_missing_option_overrides_the_level_na():
    column, _ = infer_column("region", ["NA", "EMEA", "APAC"] * 5, missing=("NA",))
    assert [level.name for level in column.feature.levels] == ["APAC", "EMEA"]


@pytest.mark.parametrize(
    ("extra_values", "expected"),
    [([-999] * 4, (-999,)), ([99999], (99999,)), ([-1] * 40, (-1,)), ([99] * 4, ()), ([500], ())],
)
def test_sentinel_is_recorded(extra_values, expected):
    assert infer_column("age", [*AGES, *extra_values])[0].feature.sentinels == expected


CELL_KINDS = [
    st.integers(-(10**18), 10**18).map(str),
    st.integers(0, 3).map(str),
    st.floats().map(repr),
    st.integers(0, 99).map("{:03}".format),
    st.floats(0, 1e4).map("${:,.2f}".format),
    st.integers(0, 99).map("{} kg".format),
    st.integers(0, 99).map("<{}".format),
    st.sampled_from(["", "NA", "?", "-", "ND", "None", "none", "null", "yes", "N", "x", "#REF!"]),
    st.text("aAB -_.1%+'=", max_size=4),
]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from(CELL_KINDS), min_size=1, max_size=3).flatmap(
        lambda kinds: st.lists(st.one_of(kinds), min_size=2, max_size=30)
    ),
    st.integers(1, 3),
)
def test_inferred_spec_reads_its_own_file(cells, repeat_count):
    content = create_csv("x", cells * repeat_count)
    result = infer_spec(content, "outcome")
    dataset, _ = open_table(content, result.spec).read_dataset()
    expected = [column.missing_count for column in result.columns if column.feature]
    assert np.isnan(dataset.values).sum(axis=0).tolist() == expected
