"""Invalid requests get the status, error types and locations of release 0.1.0."""

import pytest

from tests.released.recordings import MODELS, copy_state, load_exchanges
from tests.released.replay import send_request
from tests.support import create_client


@pytest.fixture(scope="module")
def client(request, tmp_path_factory):
    """A client with the settings in `request.param`; tests with equal settings share it."""
    state_directory = copy_state(tmp_path_factory.mktemp("errors"))
    with create_client(models=MODELS, state_dir=state_directory, **request.param) as client:
        yield client


@pytest.mark.parametrize(
    ("client", "exchange"),
    [
        pytest.param(exchange["settings"], exchange, id=name)
        for name, exchange in load_exchanges("errors").items()
        if not name.startswith("default-104 ")  # An integer id is valid since subjects exist.
    ],
    indirect=["client"],
    scope="module",
)
def test_error_matches_release(client, exchange):
    response = send_request(client, exchange["request"])
    assert response.status_code == exchange["status"], response.text
    if "errors" in exchange:
        errors = [[error["type"], error["loc"]] for error in response.json()["detail"]]
        assert errors == exchange["errors"]
    else:  # V2 errors have only a message
        assert isinstance(response.json()["error"], str)
