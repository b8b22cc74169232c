"""Requests that Schemathesis generates from the OpenAPI document get responses that match it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from scripts.stress.report import ResultRow
from tests.support import API_KEY, ServerClient, start_server

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance"
)


def run_contract_test(seconds: int, seed: int) -> list[ResultRow]:
    """Run Schemathesis on every route for about `seconds`."""
    with start_server(api_key=API_KEY) as server:
        start_time = time.monotonic()
        has_passed = run_schemathesis(server, f"--seed={seed}", f"--max-time={seconds}")
        duration_seconds = time.monotonic() - start_time
        counts = count_responses(server)
        routes = server.get("/openapi.json").json()["paths"].keys()
    classes = Counter(status // 100 for _, status in counts.elements())
    successful_routes = routes & {route for route, status in counts if status < 300}
    for route in sorted(routes - successful_routes):
        print(f"No request to {route} succeeded", file=sys.stderr)
    cells = {
        "Seconds": f"{duration_seconds:.0f}",
        "Requests": f"{counts.total():,}",
        **{f"{digit}xx": f"{classes[digit]:,}" for digit in (2, 4, 5)},
        "Routes with a 2xx": f"{len(successful_routes)} of {len(routes)}",
    }
    return [ResultRow(cells, has_passed and not classes[5] and successful_routes == routes)]


def run_schemathesis(server: ServerClient, *options: str) -> bool:
    """Return whether every check passed, and print a curl command for each failure."""
    document = server.get("/openapi.json").json()
    # Generated tables never have outcomes, so this route would reject every request.
    tables = document["paths"]["/models/{name}/evaluate"]["post"]["requestBody"]["content"]
    tables["application/octet-stream"]["example"] = "pulse,outcome\n40,survived\n120,died\n"
    # This route needs a subject that no other example deletes.
    case = {"id": "case-1", "subject_id": "subject-1", "features": {}}
    assert server.post("/cases", json=case).status_code == 201
    (id_parameter,) = document["paths"]["/subjects/{id}/outcome"]["put"]["parameters"]
    id_parameter["example"] = case["subject_id"]
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", "openapi.json"),
        *(
            f"--url={server.base_url}",
            f"--header=Authorization: Bearer {API_KEY}",
            f"--checks={CHECKS}",
        ),
        *("--max-redirects=0", "--suppress-health-check=all", *options),
    ]
    with tempfile.TemporaryDirectory() as directory:  # so that no run reuses another's cache
        Path(directory, "openapi.json").write_text(json.dumps(document))
        environment = os.environ | {"no_proxy": "*"}
        result = subprocess.run(
            command, cwd=directory, env=environment, capture_output=True, text=True, timeout=86_400
        )
    if result.returncode:
        print(result.stdout, result.stderr, file=sys.stderr)
    return result.returncode == 0


def count_responses(server: ServerClient) -> Counter[tuple[str, int]]:
    """Return the server's own response counts, by route and status."""
    return Counter(
        {
            (sample.labels["route"], int(sample.labels["status"])): int(sample.value)
            for family in text_string_to_metric_families(server.get("/metrics").text)
            for sample in family.samples
            if sample.name == "logitserve_requests_total"
        }
    )
