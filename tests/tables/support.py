"""Sample tables, and functions that score them in process."""

import csv
import io

import openpyxl
import pytest

from logitserve.exceptions import InputValidationError
from logitserve.tables.options import TableOptions
from logitserve.tables.reader import open_table
from logitserve.tables.scoring import write_scored_table

SAMPLE_CSV = """\
name,rectal_temperature,pulse,abdominal_distension
Señor Blå,38.5,66,none
Dobbin,,88,severe
"""
SAMPLE_ROWS = [
    ["name", "rectal_temperature", "pulse", "abdominal_distension"],
    ["Señor Blå", 38.5, 66, "none"],
    ["Dobbin", None, 88, 4],
]


def open_source(model, source, **options):
    """Open `source` for `model`. A string is the content of a file."""
    source = source.encode() if isinstance(source, str) else source
    return open_table(source, model.spec, TableOptions(**options))


def score_to_bytes(model, source, table_format="csv", **options):
    file = io.BytesIO()
    write_scored_table(file, table_format, model, open_source(model, source, **options))
    return file.getvalue()


def score_to_rows(model, source, **options):
    text = score_to_bytes(model, source, **options).decode()
    return list(csv.DictReader(io.StringIO(text, newline="")))


def get_column(rows, name):
    return [row[name] for row in rows]


def get_first_error(model, source, error_type=InputValidationError, **options):
    with pytest.raises(error_type) as raised:
        score_to_bytes(model, source, **options)
    return raised.value.errors[0]


def create_workbook(**sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def write_table(path, rows):
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    else:
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.save(path)
