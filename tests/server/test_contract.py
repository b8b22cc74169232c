"""A short, seeded Schemathesis run. `scripts/stress/run contract` is the long one."""

import pytest

from scripts.stress.contract import count_responses, run_schemathesis
from tests.support import API_KEY, start_server

pytestmark = pytest.mark.process


def test_responses_to_generated_requests_match_document(tmp_path):
    with start_server(api_key=API_KEY, state_dir=tmp_path) as server:
        options = "--seed=1", "--phases=examples,fuzzing", "--max-examples=10"
        assert run_schemathesis(server, *options)
        counts = count_responses(server)
        assert max(status for _, status in counts) < 500
        # If every request were rejected, no route's own response would have been checked.
        successful_routes = {route for route, status in counts if status < 300}
        assert successful_routes >= server.get("/openapi.json").json()["paths"].keys()
