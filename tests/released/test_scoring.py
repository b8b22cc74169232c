"""The scoring routes return what release 0.1.0 returned."""

import json

import pytest

from tests.released.recordings import (
    MODELS,
    assert_exchange_matches,
    assert_json_matches,
    parametrize_exchanges,
)
from tests.support import create_client


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with create_client(models=MODELS, state_dir=tmp_path_factory.mktemp("state")) as client:
        yield client


@parametrize_exchanges("colic")
def test_colic_batch_matches_release(client, exchange):
    assert_exchange_matches(client, exchange)


@parametrize_exchanges("colic")
def test_single_colic_rows_match_release(client, exchange):
    rows = json.loads(exchange["request"]["content"])["instances"]
    actual = [client.post(exchange["request"]["url"], json={"features": r}).json() for r in rows]
    assert_json_matches(actual, exchange["json"]["predictions"])


@parametrize_exchanges("exams")
def test_exam_matches_release(client, exchange):
    assert_exchange_matches(client, exchange)


@parametrize_exchanges("v2")
def test_v2_response_matches_release(client, exchange):
    assert_exchange_matches(client, exchange)


@parametrize_exchanges("uploads")
def test_upload_matches_release(client, exchange):
    assert_exchange_matches(client, exchange)
