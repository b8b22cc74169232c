import datetime
import io
import re
import zipfile

import openpyxl
import pyarrow as pa
import pytest
import xlsxwriter

from tests.tables.support import (
    create_workbook,
    get_column,
    get_first_error,
    open_source,
    score_to_bytes,
    score_to_rows,
)

pytestmark = pytest.mark.process

FORMATTED_CELLS = [
    (7, "000", "007"),
    (12, '"H-"0000', "H-0012"),
    (123456789, "000\\-00\\-0000", "123-45-6789"),
    (0.945, "0.0%", "94.5%"),
    ("123456789012345", "General", "123456789012345"),
    ("12", "General", "12"),
    (123456789012345, "0", "123456789012345"),
    (1.25, "0.00", "1.25"),
    (False, "General", "FALSE"),
    (datetime.datetime(2024, 5, 6), "dd/mm/yyyy", "06/05/2024"),
    (datetime.datetime(2024, 5, 6, 19, 8), "d mmm yy h:mm AM/PM", "6 May 24 7:08 PM"),
    (datetime.time(7, 8), "hh:mm:ss", "07:08:00"),
]


def create_offset_workbook(rows, formats=(), merges=()):
    """Start the table at B2, so that a cell's index differs from its position in the sheet."""
    workbook = openpyxl.load_workbook(io.BytesIO(create_workbook(data=rows)))
    sheet = workbook.active
    sheet.move_range(sheet.dimensions, 1, 1)
    for cell, number_format in formats:
        sheet[cell].number_format = number_format
    for cell_range in merges:
        sheet.merge_cells(cell_range)
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def create_ods(*rows):
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    header = "".join(
        create_ods_cell('office:value-type="string"', name) for name in ("pcv", "note")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in (header, *rows))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="data">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return file.getvalue()


def create_ods_cell(attributes, text):
    return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"


@pytest.mark.parametrize(("value", "number_format", "text"), FORMATTED_CELLS)
def test_cell_returns_as_it_showed(colic_model, value, number_format, text):
    content = create_offset_workbook([["pulse", "note"], [60, value]], [("C3", number_format)])
    output = score_to_bytes(colic_model, content, "xlsx")
    cell = openpyxl.load_workbook(io.BytesIO(output)).active["B2"]
    assert (type(cell.value), cell.value, cell.number_format) == (type(value), value, number_format)
    assert score_to_rows(colic_model, content)[0]["note"] == text


def test_date_column_has_a_date_type(colic_model):
    content = create_workbook(data=[["pulse", "seen"], [60, datetime.date(2024, 5, 6)]])
    (batch,) = open_source(colic_model, content).table.iter_batches()
    assert batch.columns[1].type == pa.date32()


def test_percentage_is_read_from_prefixed_xml(colic_model):
    content = create_offset_workbook([["pcv", "pulse"], [0.45, 60]], [("B3", "0%")])
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(file, "w") as copy:
        for name in archive.namelist():
            member = archive.read(name)
            if "worksheets/" in name:
                member = re.sub(rb"<(/?)(?=\w)", rb"<\1x:", member).replace(b"xmlns=", b"xmlns:x=")
            copy.writestr(name, member)
    assert score_to_rows(colic_model, file.getvalue())[0]["pcv"] == "45%"


def test_ods_percentages_padded_numbers_and_merges_are_read(colic_model):
    percent = 'office:value-type="percentage" office:value="0.45" table:number-rows-spanned="2"'
    identifier = create_ods_cell('office:value-type="float" office:value="7"', "007")
    content = create_ods(
        create_ods_cell(percent, "45%") + identifier, "<table:covered-table-cell/>" + identifier
    )
    rows = score_to_rows(colic_model, content)
    assert [(row["pcv"], row["note"]) for row in rows] == [("45%", "007")] * 2


def test_merged_cells_have_the_merged_value(colic_model):
    rows = [["Exams"], ["pulse", "pain"], [88, 1], [None, 2], [None, 3]]
    content = create_offset_workbook(rows, merges=["B2:C2", "B4:B5"])
    assert get_column(score_to_rows(colic_model, content), "pulse") == ["88", "88", ""]


def test_formula_without_a_value_is_named(colic_model):
    content = create_offset_workbook([["pulse", "pain"], [60, 1], ["=30*2", 1]])
    error = get_first_error(colic_model, content)
    assert error.location == ("body", 4)
    assert "B4" in error.message


def create_formula_workbook(*values):
    with xlsxwriter.Workbook(file := io.BytesIO()) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["pulse", "pain"])
        for row, value in enumerate(values, 1):
            sheet.write_formula(row, 0, "=30*2", None, value)
            sheet.write(row, 1, 1)
    return file.getvalue()


def test_placeholder_value_of_a_formula_is_rejected(colic_model):
    assert get_first_error(colic_model, create_formula_workbook(0)).location == ("body", 2)


def test_formula_that_gave_empty_text_is_missing(colic_model):
    file = io.BytesIO()
    source = io.BytesIO(create_formula_workbook(60, "EMPTY"))
    with zipfile.ZipFile(source) as archive, zipfile.ZipFile(file, "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, archive.read(name).replace(b"EMPTY", b""))
    assert get_column(score_to_rows(colic_model, file.getvalue()), "pulse") == ["60", ""]
