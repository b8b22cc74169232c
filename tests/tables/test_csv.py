import csv
import io
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from logitserve.exceptions import LimitExceededError
from logitserve.features.text import normalize_name
from logitserve.tables.reader import open_table
from tests.tables.support import (
    SAMPLE_CSV,
    get_column,
    get_first_error,
    score_to_bytes,
    score_to_rows,
)

VARIANTS = {
    "semicolons": SAMPLE_CSV.replace(",", ";").replace(".", ","),
    "quoted decimal commas": SAMPLE_CSV.replace("38.5", '"38,5"'),
    "tabs": SAMPLE_CSV.replace(",", "\t"),
    "bom and crlf": SAMPLE_CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": SAMPLE_CSV.replace(",", "\t").encode("utf-16"),
    "windows-1252": SAMPLE_CSV.encode("cp1252"),
    "titles": 'Colic cases, by pulse\n"Two\nlines",,,\n\n' + SAMPLE_CSV,
    "empty rows": SAMPLE_CSV.replace("Dobbin", "\n,,,\n  \nDobbin") + "\n\n",
    "end-of-file character": SAMPLE_CSV + "\x1a",
    "letter case": SAMPLE_CSV.replace("pulse", "PULSE").replace("severe", "SEVERE"),
    "unit": SAMPLE_CSV.replace("rectal_temperature", "Temp [F]").replace("38.5", "101.3"),
    "exported missing token": SAMPLE_CSV.replace(",,", ",#N/A,"),
    "order": "pulse,distension,name,temp\n66,none,Señor Blå,38.5\n88,severe,Dobbin,0",
    "space before quotes": re.sub(r"([^,\n]+)", r'"\1"', SAMPLE_CSV).replace(",", ", "),
    "single quotes": re.sub(r"([^,\n]+)", r"'\1'", SAMPLE_CSV),
    "spaces": 'name temp  pulse distension\n"Señor Blå" 38.5 66 none \n Dobbin  NA 88 severe\n',
    "row names": SAMPLE_CSV.replace("\nS", "\n1,S").replace("\nD", "\n2,D"),
    "quoted row names": SAMPLE_CSV.replace("\nS", '\n"7",S').replace("\nD", '\n"3",D'),
    "trailing delimiter": SAMPLE_CSV.replace("none", "none,").replace("severe", "severe, "),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_gives_the_result_of_the_plain_file(colic_model, variant):
    rows = score_to_rows(colic_model, VARIANTS[variant])
    expected = score_to_rows(colic_model, SAMPLE_CSV)
    for name in "name", "probability_survived":
        assert get_column(rows, name) == get_column(expected, name)


@pytest.mark.parametrize("charset", ["utf-8", "cp1252"])
def test_charset_is_detected_after_a_long_ascii_prefix(colic_model, charset):
    text = "name,pulse\n" + "Max,60\n" * 40_000 + "Señor Blå,60\n"
    assert score_to_rows(colic_model, text.encode(charset))[-1]["name"] == "Señor Blå"


def test_charset_option_is_used(colic_model):
    content = "name,pulse\nŁukasz,60\n".encode("cp1250")
    assert score_to_rows(colic_model, content, charset="cp1250")[0]["name"] == "Łukasz"


@pytest.mark.parametrize("charset", ["hex", "\0", "klingon", "ascii"])
def test_unusable_charset_is_rejected(colic_model, charset):
    assert get_first_error(colic_model, SAMPLE_CSV, charset=charset).option == "charset"


def test_binary_file_is_rejected(colic_model):
    assert (
        get_first_error(colic_model, b"\x89\x81\r\n\x1a\n" + bytes(range(256))).option == "charset"
    )


def test_invalid_utf8_after_the_sample_is_a_charset_error(colic_model):
    content = b"name,pulse\n" + b"Max,60\n" * 40_000 + b"Bl\xe5,60\n"
    assert get_first_error(colic_model, content, charset="utf-8").option == "charset"


@pytest.mark.parametrize(
    "content",
    ["", "pulse,pain", "pulse,pain\n", "pulse,pain\n,\n", "pulse\n6\0", "pulse,a,b\n60,1\n"],
)
def test_file_without_a_table_is_rejected(colic_model, content):
    error = get_first_error(colic_model, content)
    assert (error.code, error.location) == ("value_error", ())


@pytest.mark.parametrize(
    ("content", "row_number"),
    [
        ("pulse,pain\n60,1\n60\n60,1\n", 3),
        ('pulse,note\n60,"open\n70,b\n80,c\n', 2),
        ('pulse,note\n60,"open\n70,b\nend of list\n', 2),
        ('name,pulse\n"Bo,60\nAl,70\n"Cy",80\n', 2),
        ("pulse,temp\n60,39,9\n", 2),
        ("id,pulse,temp\n1,60,39,9\n2,70,38,5\n", 2),
        ("name,pulse,temp\nAl,60,39,9\nBo,70,38,5\n", 2),
        ("name,pulse,pain\nAl,60,1\nseen by the vet\nBo,70,1\n", 3),
        ('pulse,"a\nnote"\n88,a\n70\n88,a\n', 3),
    ],
)
def test_malformed_row_is_rejected_with_its_number(colic_model, content, row_number):
    error = get_first_error(colic_model, content)
    assert (error.code, error.location) == ("value_error", ())
    assert re.findall(r"\d+", error.message)[0] == str(row_number)


def test_row_over_the_block_size_is_rejected(colic_model):
    content = "pulse,note\n60,a\n60," + "x" * 3 * 2**20 + "\n"
    assert get_first_error(colic_model, content).code == "value_error"


def test_too_many_columns_are_rejected(colic_model):
    get_first_error(colic_model, "pulse" + ",a" * 5000 + "\n60" + ",1" * 5000, LimitExceededError)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (",pulse,notes\n0,120,\n1,88,pain\n2,130,\n", ["120", "88", "130"]),
        ("Surgery\nhorse,pulse,2024,reason\nAl,60,1,x\nCy,,,pain\nDi,,,x\n", ["60", "", ""]),
    ],
)
def test_cell_that_names_a_feature_is_not_a_header(colic_model, content, expected):
    assert get_column(score_to_rows(colic_model, content), "pulse") == expected


def test_multiline_cell_is_not_an_unclosed_quote(colic_model):
    note = "Seen 9am\nquiet, eating, passed dung"
    rows = score_to_rows(colic_model, f'pulse,temp,note\n60,38,"{note}"\n70,38,ok\n')
    assert rows[0]["note"] == note


NOTES = st.text('ab,;" \né\t', max_size=8)


@example(notes=['a,b\n"', "b"])
@given(notes=st.lists(NOTES, min_size=1, max_size=8))
def test_any_text_is_copied_to_the_output(colic_model, notes):
    text = io.StringIO()
    csv.writer(text).writerows([["note", "pulse"], *([note, 60] for note in notes)])
    assert get_column(score_to_rows(colic_model, text.getvalue()), "note") == notes


def test_level_stored_with_single_quotes_matches_the_unquoted_cell():
    assert normalize_name("'40-49'") == normalize_name("40-49")


def test_leading_apostrophe_is_not_a_quote(colic_model):
    rows = score_to_rows(colic_model, "name,pulse\n'007,60\n'008,70\n")
    assert get_column(rows, "name") == ["'007", "'008"]


@pytest.mark.parametrize("charset", ["utf-8", "cp1252"])
def test_quoted_crlf_at_a_block_edge_is_kept(colic_model, charset):
    prefix = "pulse,note\n" + f"60,{'x' * 996}\n" * 1048 + '60,"'
    note = "x" * (2**20 - 1 - len(prefix)) + "\r\nb"
    rows = score_to_rows(colic_model, f'{prefix}{note}"\n70,c\n', charset=charset)
    assert rows[-2]["note"] == note


@pytest.mark.parametrize(
    "title", ["Applicants,,", "|1x3 Cross validator", "List of all of them, May"]
)
def test_title_above_a_headerless_table_is_skipped(admission_model, title):
    text = "380,3.61,3\n660,3.67,2\n"
    expected = score_to_rows(admission_model, text)
    assert score_to_rows(admission_model, f"{title}\n{text}") == expected


@pytest.fixture(scope="module")
def long_csv_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "long.csv"
    rows = (f"{40 + index % 90},{'x' * 100}\n" for index in range(30_000))
    path.write_text("pulse,note\n" + "".join(rows))
    return path


def test_prefetching_does_not_change_the_output(colic_model, long_csv_path):
    expected = score_to_bytes(colic_model, long_csv_path.read_bytes())
    assert score_to_bytes(colic_model, long_csv_path) == expected


def test_progress_is_reported_per_block_and_sums_to_one(colic_model, long_csv_path):
    fractions = []
    open_table(long_csv_path, colic_model.spec, on_progress=fractions.append).read_matrix()
    assert len(fractions) > 1
    assert sum(fractions) == pytest.approx(1)
