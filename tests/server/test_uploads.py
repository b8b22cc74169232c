"""The charset, dialect, row numbers and notices of uploaded tables."""

import codecs

import pytest

URL = "/predict_proba?model=horse-colic"
SEMICOLON_CSV = "name;temp\nZoë;38,5\n".encode("cp1252")


@pytest.mark.parametrize(
    ("query", "charset", "declared"),
    [
        ("", "iso-8859-2", '"ISO-8859-2"'),
        ("&charset=cp1250", "cp1250", "utf-8"),
        ("", "utf-8-sig", "iso-8859-1"),
    ],
)
def test_charset_comes_from_query_then_bom_then_content_type(client, query, charset, declared):
    response = client.post(
        URL + query,
        content="name,pulse\nŁódź,60\n".encode(charset),
        headers={"content-type": f"text/csv; charset={declared}"},
    )
    assert "Łódź" in response.text


def test_default_response_is_standard_csv(client):
    assert client.post(URL, content=SEMICOLON_CSV).content.startswith(b"name,temp,")


def test_upload_dialect_keeps_delimiter_and_decimal_mark(client):
    content = client.post(f"{URL}&dialect=upload", content=SEMICOLON_CSV).content
    assert content.startswith(codecs.BOM_UTF8 + b"name;temp;")
    name, temperature, _, probability, *_ = content.decode().splitlines()[1].split(";")
    assert (name, temperature, probability[:2]) == ("Zoë", "38,5", "0,")


def test_upload_dialect_returns_tabs_as_utf16(client):
    response = client.post(f"{URL}&dialect=upload", content="name\tpulse\nAl\t60\n")
    assert response.content.decode("utf-16").startswith("name\tpulse\t")


@pytest.mark.parametrize("route", ["predict", "predict_proba", "explain"])
def test_json_result_has_its_row(client, route):
    response = client.post(
        f"/{route}?model=horse-colic",
        content="pulse,temp\n" + "60,38\n\n" * 400,
        headers={"accept": "application/json"},
    )
    assert [result["row"] for result in response.json()["predictions"]] == list(range(2, 802, 2))


def test_skipped_row_is_named_in_a_header(client):
    response = client.post(URL, content="pulse,temp\n60,38\npulse,temp\n70,39\n")
    assert "row 3" in response.headers["table-notices"]
