"""Summary rows, footer lines and repeated headers."""

import pytest

import logitserve
from logitserve.exceptions import PredictionWarning
from tests.support import run_command
from tests.tables.support import create_workbook, open_source

HEADER = ["name", "pulse", "temp"]
ROWS = [HEADER, ["Al", 60, 38.0], ["Bo", 70, 38.5], ["Cy", 95, 39.3]]


def create_csv(rows):
    return "".join(",".join(str(cell or "") for cell in row) + "\n" for row in rows).encode()


@pytest.fixture(params=["csv", "xlsx"])
def read_rows(request, colic_model):
    def read_rows(rows):
        source = create_csv(rows) if request.param == "csv" else create_workbook(sheet=rows)
        reader = open_source(colic_model, source)
        batches = [batch for batch, _ in reader.iter_parsed_batches()]
        return [row for batch in batches for row in batch.row_numbers], reader.table.notices

    return read_rows


@pytest.mark.parametrize(
    "annotations",
    [
        [["Average", 75, 38.6]],
        [["Total", 225, None]],
        [[], ["Mean:", 75, None], ["Max", 95, 39.3]],
        [[], ["Sum of fees: 4600"]],
        [["Exported on 3 May", None, None]],
        [["(3 rows)"]],
        [HEADER],
    ],
)
def test_annotation_is_skipped_with_a_notice(read_rows, annotations):
    row_numbers, notices = read_rows(ROWS + annotations)
    assert row_numbers == [2, 3, 4]
    assert str(len(ROWS + annotations)) in notices[-1]


def test_row_of_units_is_skipped(read_rows):
    assert read_rows([HEADER, [None, "bpm", "°C"], *ROWS[1:]])[0] == [3, 4, 5]


def test_rows_after_a_repeated_header_keep_their_numbers(read_rows):
    assert read_rows(ROWS + ROWS)[0] == [2, 3, 4, 6, 7, 8]


@pytest.mark.parametrize(
    "rows",
    [
        [["Max", 95, 39.3]],
        [["Big Star", None, None]],
        [["average", 80, 38.1], ["Di", 60, 38.0]],
        [["average", 75, 38.6], ["Di", 75, 38.6], ["average", 75, 38.6]],
    ],
)
def test_data_that_resembles_an_annotation_is_read(read_rows, rows):
    assert read_rows(ROWS + rows) == (list(range(2, 5 + len(rows))), [])


@pytest.mark.parametrize(
    "subtotal",
    [
        ["Subtotal", 225, None],
        ["North Total", 225, 115.8],
        ["Total", 225, None],
        ["Mean", 75, 38.6],
    ],
)
def test_subtotal_between_records_is_skipped(read_rows, subtotal):
    row_numbers, notices = read_rows([*ROWS, subtotal, *ROWS[1:], subtotal])
    assert (row_numbers, notices) == ([2, 3, 4, 6, 7, 8], ["Skipped rows 5, 9: a summary row."])


def test_level_named_total_is_read(read_rows):
    assert read_rows([*ROWS, ["Total", 80, 38.1], *ROWS[1:]]) == (list(range(2, 9)), [])


def test_doubtful_subtotal_is_read_with_a_notice(read_rows):
    row_numbers, notices = read_rows([*ROWS, ["Total", 80, None], *ROWS[1:]])
    assert (len(row_numbers), len(notices)) == (7, 1)


def test_doubtful_row_is_read_with_a_notice(read_rows):
    row_numbers, notices = read_rows([*ROWS, ["Average", 50, 37.1]])
    assert (row_numbers, len(notices)) == ([2, 3, 4, 5], 1)


@pytest.fixture
def summary_path(tmp_path):
    path = tmp_path / "summary.csv"
    path.write_bytes(create_csv([*ROWS, ["Average", 75, 38.6]]))
    return path


def test_python_api_warns_of_a_skipped_row(summary_path):
    with pytest.warns(PredictionWarning, match="row 5"):
        assert len(logitserve.load_model("horse-colic").predict(summary_path)) == 3


def test_command_reports_a_skipped_row(summary_path):
    assert "row 5" in run_command("predict", "horse-colic", summary_path).stderr
