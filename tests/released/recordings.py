"""Load the exchanges that scripts/record_release recorded, replay them and compare responses."""

import csv
import gzip
import io
import json
import shutil
from pathlib import Path

import pytest

from tests.released.replay import send_request

FIXTURES = Path(__file__).parent / "fixtures"
MODELS = FIXTURES / "models"
VERSIONS = json.loads((FIXTURES / "versions.json").read_bytes())
API_KEY = "api-key-of-the-release-tests"
TOLERANCE = 1e-12


def read_gzip(name):
    return gzip.decompress((FIXTURES / name).read_bytes()).decode()


def load_exchanges(name):
    return json.loads(read_gzip(f"{name}.json.gz"))


def parametrize_exchanges(name):
    exchanges = load_exchanges(name)
    return pytest.mark.parametrize("exchange", list(exchanges.values()), ids=list(exchanges))


def copy_state(directory):
    return shutil.copytree(FIXTURES / "state", directory / "state")


def assert_json_matches(actual, expected, path="$"):
    """`actual` may have additional keys, and the wording of its warnings may differ."""
    if path.endswith(".warnings"):
        assert type(actual) is type(expected), path
        if isinstance(expected, list):
            assert len(actual) == len(expected), path
        else:  # V2 joins the warnings in one string
            assert bool(actual) == bool(expected), path
    elif isinstance(expected, dict):
        assert isinstance(actual, dict), path
        for key, value in expected.items():
            assert key in actual, f"{path}.{key}"
            assert_json_matches(actual[key], value, f"{path}.{key}")
    elif isinstance(expected, list):
        assert isinstance(actual, list), path
        assert len(actual) == len(expected), path
        for index, value in enumerate(expected):
            assert_json_matches(actual[index], value, f"{path}[{index}]")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=TOLERANCE, abs=TOLERANCE), path
    else:
        assert actual == expected, path
        assert isinstance(actual, bool) == isinstance(expected, bool), path


def parse_csv(text):
    rows = list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))
    for row in rows:
        for column, cell in row.items():
            if column.startswith("probability_") and cell:
                row[column] = float(cell)
    return rows


def assert_csv_matches(actual_text, expected_text):
    """`actual_text` may have additional columns; the released ones keep their relative order."""
    actual, expected = parse_csv(actual_text), parse_csv(expected_text)
    assert_json_matches(actual, expected)
    assert [column for column in actual[0] if column in expected[0]] == list(expected[0])


def assert_exchange_matches(client, exchange):
    response = send_request(client, exchange["request"])
    assert response.status_code == exchange["status"], response.text
    for name, value in exchange.get("headers", {}).items():
        assert response.headers.get(name) == value, name
    if "csv" in exchange:
        assert_csv_matches(response.text, exchange["csv"])
    elif "json" in exchange:
        assert_json_matches(response.json(), exchange["json"])
