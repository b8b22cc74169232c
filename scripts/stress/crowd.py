"""Twenty clients send a batch of the maximum size at the same time."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice

from scripts.stress.batch_requests import BatchRequest, create_batch_requests
from scripts.stress.report import ResultRow
from scripts.stress.server_monitor import monitor_server
from tests.support import ServerClient

CLIENT_COUNT = 20
TIMEOUT_SECONDS = 600


def run_crowd_test(retry_seconds: int | None) -> list[ResultRow]:
    """Run a scenario for each format, and one with all formats.

    By default every client must get a 200. With `retry_seconds`, a client stops retrying after
    that time, and so may end with a 503.
    """
    requests = create_batch_requests(50_000)
    rows = [_run_scenario(name, [request], retry_seconds) for name, request in requests.items()]
    return [*rows, _run_scenario("All of these", list(requests.values()), retry_seconds)]


def _run_scenario(name: str, requests: list[BatchRequest], retry_seconds: int | None) -> ResultRow:
    with monitor_server() as monitor, ThreadPoolExecutor(CLIENT_COUNT) as pool:
        start_time = time.monotonic()
        deadline = start_time + (retry_seconds or TIMEOUT_SECONDS)
        post_batch = partial(_post_with_retries, monitor.server, deadline)
        status_lists = list(pool.map(post_batch, islice(cycle(requests), CLIENT_COUNT)))
        seconds = time.monotonic() - start_time
    first_statuses, last_statuses = ([statuses[i] for statuses in status_lists] for i in (0, -1))
    cells = {
        "Batches": name,
        "Accepted at once": first_statuses.count(200),
        "Answered": last_statuses.count(200),
        "Seconds": f"{seconds:.1f}",
    }
    allowed_statuses = {200, 503} if retry_seconds else {200}
    return monitor.create_row(cells, {200} <= set(last_statuses) <= allowed_statuses)


def _post_with_retries(server: ServerClient, deadline: float, request: BatchRequest) -> list[int]:
    """Return each status. Retrying after a 503 keeps the server saturated."""
    statuses = []
    while True:
        with server.stream(
            "POST",
            request.path,
            content=request.body,
            headers=request.headers,
            timeout=TIMEOUT_SECONDS,
        ) as response:
            for _ in response.iter_raw():
                pass
        statuses.append(response.status_code)
        if response.status_code != 503 or time.monotonic() > deadline:
            return statuses
        time.sleep(int(response.headers["retry-after"]))
