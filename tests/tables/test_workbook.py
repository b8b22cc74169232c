import datetime
import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pyarrow as pa
import pytest
import xlsxwriter

from logitserve.exceptions import LimitExceededError
from logitserve.tables.reader import open_table
from tests.tables.support import (
    SAMPLE_CSV,
    SAMPLE_ROWS,
    create_workbook,
    get_column,
    get_first_error,
    open_source,
    score_to_rows,
)

pytestmark = pytest.mark.process


def test_sheet_with_a_header_gives_the_result_of_csv(colic_model):
    content = create_workbook(notes=[["See the other sheet"]], data=[["Title"], [], *SAMPLE_ROWS])
    rows, expected = score_to_rows(colic_model, content), score_to_rows(colic_model, SAMPLE_CSV)
    for name in "name", "pulse", "probability_survived":
        assert get_column(rows, name) == get_column(expected, name)


def test_cells_keep_their_types(colic_model):
    content = create_workbook(data=[["pulse", "name", "insured"], [60.5, "Al", True]])
    (batch,) = open_source(colic_model, content).table.iter_batches()
    assert [column.type for column in batch.columns] == [pa.float64(), pa.string(), pa.bool_()]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("gave fluids; pain; surgery; recheck", "gave fluids; pain; surgery; recheck"),
        ('a t="e" b', 'a t="e" b'),
        (0.1 + 0.2, "0.3"),
        (123456789012345, "123456789012345"),
        (True, "TRUE"),
        (datetime.datetime(2024, 5, 6, 7, 8), "2024-05-06 7:08:00"),
    ],
)
def test_unused_cell_is_copied_to_the_output(colic_model, cell, expected):
    content = create_workbook(data=[["pulse", "note"], [88, cell]])
    assert score_to_rows(colic_model, content)[0]["note"] == expected


@pytest.mark.parametrize("is_resaved", [False, True])
def test_percentage_is_read_as_shown(colic_model, is_resaved):
    with xlsxwriter.Workbook(file := io.BytesIO()) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["pcv", "share", "sum", "labelled"])
        sheet.write(1, 0, 0.45, workbook.add_format({"num_format": 9}))
        sheet.write(1, 1, 0.07, custom_format := workbook.add_format({"num_format": "0.0%"}))
        sheet.write_formula(1, 2, "=A2+B2", custom_format, 0.52)
        sheet.write(1, 3, 12, workbook.add_format({"num_format": '0"%"'}))
    if is_resaved:
        openpyxl.load_workbook(file, data_only=True).save(file := io.BytesIO())
    (row,) = score_to_rows(colic_model, file.getvalue())
    assert list(row.values())[:4] == ["45%", "7%", "52%", "12"]


@pytest.mark.parametrize("cell", ["#DIV/0!", 999])
def test_invalid_cell_is_located_by_its_sheet_row(colic_model, cell):
    content = create_workbook(data=[[], ["pulse", "pain"], [60, 1], [], ["70", 1], [cell, 1]])
    assert get_first_error(colic_model, content).location == ("body", 6, "pulse")


def test_row_numbers_continue_across_batches(colic_model):
    rows = [["pulse", *[None] * 2000, "note"], *[[60]] * 100, [999]]
    error = get_first_error(colic_model, create_workbook(data=rows))
    assert error.location == ("body", 102, "pulse")


@pytest.mark.parametrize("sheet", [None, "july"])
def test_ambiguous_or_unknown_sheet_is_rejected(colic_model, sheet):
    content = create_workbook(may=SAMPLE_ROWS, june=SAMPLE_ROWS)
    assert get_first_error(colic_model, content, sheet=sheet).option == "sheet"


def test_sheet_option_selects_a_sheet(colic_model):
    content = create_workbook(may=SAMPLE_ROWS, june=SAMPLE_ROWS[:2])
    assert len(score_to_rows(colic_model, content, sheet="june")) == 1


@pytest.mark.parametrize(
    "content",
    [b"PK\3\4 not a zip", b"\xd0\xcf\x11\xe0\xa1\xb1" + bytes(500), create_workbook(data=[])],
    ids=["corrupt", "xls", "empty"],
)
def test_unreadable_workbook_is_rejected(colic_model, content):
    assert get_first_error(colic_model, content).code == "value_error"


def write_sparse_workbook(file):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["XFD1000000"] = "pulse", 60
    workbook.save(file)


def write_compressible_archive(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(2**25))


def write_repeated_string(file):
    with xlsxwriter.Workbook(file) as workbook:
        workbook.add_worksheet().write_column(0, 0, ["pulse", *["x" * 32_000] * 10_000])


@pytest.mark.parametrize(
    "write_file", [write_sparse_workbook, write_compressible_archive, write_repeated_string]
)
def test_oversized_workbook_is_rejected_and_the_next_is_read(colic_model, write_file):
    write_file(file := io.BytesIO())
    with pytest.raises(LimitExceededError):
        open_table(file.getvalue(), colic_model.spec, max_unpacked_bytes=2**24)
    reader = open_table(
        create_workbook(data=SAMPLE_ROWS), colic_model.spec, max_unpacked_bytes=2**24
    )
    assert len(reader.read_matrix()) == 2


def test_concurrent_readers_get_their_own_workbooks(colic_model):
    pulses = list(map(str, range(60, 68)))
    contents = [create_workbook(data=[["pulse"], [int(pulse)]]) for pulse in pulses]
    with ThreadPoolExecutor(4) as executor:
        results = executor.map(lambda content: score_to_rows(colic_model, content), contents)
    assert [rows[0]["pulse"] for rows in results] == pulses
