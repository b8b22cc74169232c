"""Times the case log at two sizes. No peer has a case log."""

import json
import sqlite3
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from . import BUILD_DIRECTORY, BenchmarkError, Runs
from .inputs import COLIC
from .process import ServerProcess, start_server
from .programs import LOGITSERVE
from .request_formats import Request, encode_json

LOG_SIZES = 1_000, 100_000
API_KEY = "a-key-for-the-benchmark"
SEED_CASE_COUNT = 200
CASES_PER_SUBJECT = 8
IMPORT_ROW_COUNT = 5000
IMPORT_TITLE = f"Import a CSV of {IMPORT_ROW_COUNT:,} cases"
READ_PATHS = {
    "Read a page of 50": ["/cases"] * 20,
    "Read the oldest page": ["/cases?model=horse-colic&cursor=100"] * 20,
    # Only the oldest subjects have no outcome, so a scan would read the whole table.
    "List the open subjects": ["/subjects?awaiting=true"] * 20,
    "Read a subject's history": ["/subjects/seed-subject0"] * 20,
    "`/cases/metrics`": ["/cases/metrics"] * 3,
}


def time_case_log(round_count: int, core: int) -> Runs:
    """Return, for each kind of request, each round's median seconds by the size of the log."""
    LOGITSERVE.prepare_model(COLIC)
    runs: Runs = {}
    with ExitStack() as stack:
        servers, databases = {}, {}
        for size in LOG_SIZES:
            directory = stack.enter_context(TemporaryDirectory(dir=BUILD_DIRECTORY))
            variables = ("LOGITSERVE_STATE_DIR", directory), ("LOGITSERVE_API_KEY", API_KEY)
            program = replace(LOGITSERVE, variables=variables)
            context = start_server(program, COLIC, core, Request("/health", method="GET"))
            server, _ = stack.enter_context(context)
            servers[str(size)], databases[str(size)] = server, Path(directory, "cases.sqlite")
            _time_requests(server, _build_store_requests("seed", SEED_CASE_COUNT))
            _copy_cases(databases[str(size)], size // SEED_CASE_COUNT)
        for round_index in range(round_count):
            workloads = {"Store a case": _build_store_requests(str(round_index), 40)}
            for title, paths in READ_PATHS.items():
                workloads[title] = [Request(path, method="GET") for path in paths]
            for title, requests in workloads.items():
                run = {size: _time_requests(server, requests) for size, server in servers.items()}
                runs.setdefault(title, []).append(run)
        runs[IMPORT_TITLE] = [
            {size: _time_import(server, databases[size]) for size, server in servers.items()}
            for _ in range(round_count)
        ]
    return runs


def _build_store_requests(prefix: str, count: int) -> list[Request]:
    cases = (
        {
            "id": f"{prefix}-case{index}",
            "subject_id": f"{prefix}-subject{index // CASES_PER_SUBJECT}",
            "features": record,
        }
        for index, record in enumerate(COLIC.generate_rows(count).to_named_records())
    )
    return [Request("/cases", *encode_json(case)) for case in cases]


def _time_requests(server: ServerProcess, requests: list[Request]) -> float:
    return median(_time_request(server, request)[0] for request in requests)


def _time_request(server: ServerProcess, request: Request) -> tuple[float, bytes]:
    request = replace(request, headers=request.headers | {"Authorization": f"Bearer {API_KEY}"})
    start_time = time.perf_counter()
    status, body = server.send_request(request)
    seconds = time.perf_counter() - start_time
    if status not in (200, 201):
        raise BenchmarkError(f"{request.path} returned {status}: {body[:300]!r}")
    return seconds, body


def _time_import(server: ServerProcess, database: Path) -> float:
    """Time one import, then delete its rows, so that the log keeps its size."""
    header, *lines = COLIC.generate_rows(IMPORT_ROW_COUNT).to_csv().decode().splitlines()
    rows = (
        f"import-{index},import-{index // CASES_PER_SUBJECT},{line}"
        for index, line in enumerate(lines)
    )
    table = "\n".join([f"id,subject_id,{header}", *rows]).encode()
    request = Request(f"/cases?model={COLIC.name}", table, {"Content-Type": "text/csv"})
    seconds, body = _time_request(server, request)
    with closing(sqlite3.connect(database)) as connection, connection:
        cursor = connection.execute("DELETE FROM logitserve_cases WHERE id GLOB 'import-*'")
        connection.execute("DELETE FROM logitserve_subjects WHERE id GLOB 'import-*'")
        if not cursor.rowcount == json.loads(body)["imported"] == IMPORT_ROW_COUNT:
            raise BenchmarkError(f"the import stored {cursor.rowcount} cases: {body[:300]!r}")
    return seconds


def _copy_cases(database: Path, factor: int) -> None:
    """Multiply the cases and subjects in SQL, which avoids one commit per case."""
    copies = "WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ?)"
    subject_columns = "model, version, observed_at, features, classes, is_in_sample"
    case_columns = "model, version, created_at, observed_at, features, sent, answer, metadata"
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute(
            f"""
            {copies}
            INSERT INTO logitserve_subjects (
                id, probability, outcome, labelled_at, {subject_columns}
            )
            SELECT
                id || '-' || n, probability * (1 - n * 1e-6), (number + n) % 97 < 97 * probability,
                observed_at, {subject_columns}
            FROM copies, logitserve_subjects
            """,
            [factor - 1],
        )
        connection.execute(
            f"""
            {copies}
            INSERT INTO logitserve_cases (
                id, subject_id, probability, outcome,
                outcome_at, revisions, is_in_sample, {case_columns}
            )
            SELECT
                id || '-' || n, subject_id || '-' || n, probability * (1 - n * 1e-6),
                (SELECT outcome FROM logitserve_subjects WHERE id = subject_id || '-' || n),
                created_at, revisions, is_in_sample, {case_columns}
            FROM copies, logitserve_cases
            """,
            [factor - 1],
        )
