"""Under continuous mixed load, the server's memory stops growing."""

import random
import time
from collections.abc import Iterator
from statistics import median

from httpx import Response

from scripts.stress.batch_requests import (
    FEATURE_NAMES,
    INFER_PATH,
    BatchRequest,
    create_batch_requests,
)
from scripts.stress.report import ResultRow
from scripts.stress.server_monitor import measure_memory_mib, monitor_server
from tests.support import API_KEY, ServerClient, read_positional_colic_rows

INTERVAL_COUNT = 10
BASELINE_INDEX = 2  # imports and caches are complete by this interval
MAX_GROWTH = 0.05
ROWS = read_positional_colic_rows()


def run_soak_test(seconds: int) -> list[ResultRow]:
    """Compare the median private memory in the last tenth of `seconds` with that in the third."""
    batches = [*create_batch_requests(50).values(), *create_batch_requests(2000).values()]
    iteration_count, request_count, medians_mib = 0, 0, list[float]()
    with monitor_server(api_key=API_KEY) as monitor:
        for _ in range(INTERVAL_COUNT):
            samples_mib, deadline = [], time.monotonic() + seconds / INTERVAL_COUNT
            while time.monotonic() < deadline:
                batch = batches[iteration_count % len(batches)]
                for status, response in _run_iteration(monitor.server, iteration_count, batch):
                    assert response.status_code == status, (response.url, response.text)
                    request_count += 1
                iteration_count += 1
                # The kernel may drop the pages of libraries, which would hide a leak.
                samples_mib.append(measure_memory_mib(monitor.server, "RssAnon"))
            medians_mib.append(median(samples_mib))
    growth = medians_mib[-1] / medians_mib[BASELINE_INDEX] - 1
    cells = {
        "Seconds": seconds,
        "Requests": f"{request_count:,}",
        "Private MiB in each tenth": ", ".join(f"{value:.0f}" for value in medians_mib),
        "Growth": f"{growth:+.1%}",
    }
    return [monitor.create_row(cells, growth < MAX_GROWTH)]


def _run_iteration(
    server: ServerClient, number: int, batch: BatchRequest
) -> Iterator[tuple[int, Response]]:
    """Yield expected statuses with responses. Values never repeat, so a cache would grow."""
    generator = random.Random(number)
    for _ in range(5):
        row = generator.choice(ROWS)
        record = {
            name: n for name, n in zip(FEATURE_NAMES, row, strict=True) if generator.random() < 0.5
        }
        record["pulse"] = f"{generator.uniform(30, 180)}"
        for route in "/predict", "/predict_proba", "/explain":
            yield 200, server.post(route, json={"features": record})
        tensor = {"name": f"x{number}", "shape": [1, 21], "datatype": "FP64", "data": row}
        yield 200, server.post(INFER_PATH, json={"inputs": [tensor]})
    yield 200, server.post(batch.path, content=batch.body, headers=batch.headers)
    yield 422, server.post("/predict", json={"features": {f"x{number}": 1, "pain": f"y{number}"}})
    yield 422, server.post("/predict", content=f"pulse,x{number}\n-{number + 1},1\n")
    yield 400, server.post(INFER_PATH, content=b"{" + generator.randbytes(100))
    yield 404, server.get(f"/absent/{number}")
    yield 201, server.post("/cases", json={"id": f"c{number}", "features": record})
    yield 200, server.put(f"/cases/c{number}/outcome", json={"outcome": number % 2})
    if number >= 100:
        yield 204, server.delete(f"/cases/c{number - 100}")
    paths = "/metrics", "/cases", "/cases/metrics", "/models", "/health"
    yield 200, server.get(paths[number % len(paths)])
