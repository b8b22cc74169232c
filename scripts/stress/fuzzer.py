"""A coverage-guided mutation loop, and an in-process client for the inputs that it generates."""

import asyncio
import logging
import resource
import signal
import sys
import time
import traceback
import warnings
import zlib
from collections import Counter
from collections.abc import Callable
from random import Random
from types import CodeType
from typing import Any

from logitserve.server.app import create_app
from logitserve.storage.registry import ModelRegistry
from scripts.stress.report import ResultRow
from tests.support import ROOT_DIRECTORY, use_settings

FAILURE_DIRECTORY = ROOT_DIRECTORY / "build" / "fuzz-failures"
MAX_MEMORY_BYTES = 2**30
MAX_INPUT_CPU_SECONDS = 20


def run_fuzzer(
    seed_inputs: list[bytes],
    mutate_input: Callable[[bytes, Random], bytes],
    check_input: Callable[[bytes], tuple[str, bool]],
    seconds: int,
    seed: int,
) -> list[ResultRow]:
    """Check mutated inputs for `seconds`. An input that reaches a new line joins the corpus.

    Args:
        seed_inputs: The initial corpus.
        mutate_input: Returns a changed copy of an input.
        check_input: Returns the kind of an input and whether it was accepted. Any exception is a
            failure, and the first input that fails at each line is saved.
        seconds: The duration.
        seed: The seed of the mutations.
    """
    warnings.simplefilter("error", RuntimeWarning)  # NumPy's overflows
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    signal.signal(signal.SIGPROF, _raise_timeout)
    covered_lines = _track_covered_lines()
    for data in seed_inputs:
        check_input(data)

    generator, corpus = Random(seed), list(seed_inputs)
    counts = Counter[tuple[str, bool]]()
    failure_locations = set[tuple[str, int | None]]()
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        # Most of the corpus is invalid, and its mutations would not get past the validation.
        parents = generator.choices(generator.choice([seed_inputs, corpus]), k=2)
        parent = min(parents, key=len)  # a short input is faster to check
        data, line_count = mutate_input(parent, generator), len(covered_lines)
        signal.setitimer(signal.ITIMER_PROF, MAX_INPUT_CPU_SECONDS)
        try:
            counts[check_input(data)] += 1
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (frame.filename, frame.lineno) not in failure_locations:
                failure_locations.add((frame.filename, frame.lineno))
                _save_failure(data, error)
        else:
            if len(covered_lines) > line_count:
                corpus.append(data)
        signal.setitimer(signal.ITIMER_PROF, 0)

    kinds = sorted({kind for kind, _ in counts})
    accepted = ", ".join(
        f"{kind}: {counts[kind, True]:,} of {counts[kind, True] + counts[kind, False]:,}"
        for kind in kinds
    )
    cells = {
        "Seconds": seconds,
        "Inputs": f"{counts.total():,}",
        "Accepted": accepted,
        "Distinct failures": len(failure_locations),
        "Peak MiB": f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f}",
    }
    # If a kind were always rejected, nothing after its validation would have been checked.
    return [ResultRow(cells, not failure_locations and all(counts[kind, True] for kind in kinds))]


def _raise_timeout(*_: object) -> None:
    raise TimeoutError(f"an input took over {MAX_INPUT_CPU_SECONDS} s of CPU time")


def _track_covered_lines() -> set[tuple[str, int]]:
    """Return a set that receives each line of the package when it is first executed."""
    lines = set[tuple[str, int]]()
    monitoring, tool_id = sys.monitoring, sys.monitoring.COVERAGE_ID

    def record_line(code: CodeType, line_number: int) -> object:
        if "/service/logitserve/" in code.co_filename:
            lines.add((code.co_filename, line_number))
        return monitoring.DISABLE

    monitoring.use_tool_id(tool_id, "fuzzer")
    monitoring.register_callback(tool_id, monitoring.events.LINE, record_line)
    monitoring.set_events(tool_id, monitoring.events.LINE)
    return lines


def _save_failure(data: bytes, error: Exception) -> None:
    FAILURE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    path = FAILURE_DIRECTORY / f"{zlib.crc32(data):08x}"
    path.write_bytes(data)
    error.add_note(f"The input is in {path}\n")
    traceback.print_exception(error, limit=-5)


class InProcessClient:
    """Calls the application directly, without the cost of a socket or a client thread.

    Attributes:
        registry: The application's models. They are never reloaded, so a caller may replace them.
    """

    def __init__(self) -> None:
        self._runner = asyncio.Runner()
        with use_settings():
            self._app = create_app()
        logging.getLogger("logitserve").addFilter(_raise_logged_exception)
        scope, _ = self._call_app("/health", None, [])
        self.registry: ModelRegistry = scope["logitserve.context"].registry
        self.registry.refresh = lambda: None

    def close(self) -> None:
        logging.getLogger("logitserve").removeFilter(_raise_logged_exception)
        self._runner.close()

    def send_request(
        self, path: str, body: bytes | None = None, *headers: tuple[bytes, bytes]
    ) -> tuple[int, bytes]:
        """POST `body`, or GET. Return the status and the body, and raise for a server error."""
        _, (start, *parts) = self._call_app(path, body, list(headers))
        content = b"".join(part.get("body", b"") for part in parts)
        assert start["status"] < 500, (path, content)
        return start["status"], content

    def _call_app(
        self, path: str, body: bytes | None, headers: list[tuple[bytes, bytes]]
    ) -> tuple[dict[str, Any], list[Any]]:
        scope = {"type": "http", "path": path, "query_string": b"", "headers": headers}
        scope["method"] = "GET" if body is None else "POST"
        incoming, outgoing = asyncio.Queue[Any](), list[Any]()
        incoming.put_nowait({"type": "http.request", "body": body or b""})

        async def send(message: Any) -> None:
            outgoing.append(message)

        self._runner.get_loop().run_until_complete(self._app(scope, incoming.get, send))
        return scope, outgoing


def _raise_logged_exception(record: logging.LogRecord) -> bool:
    """The application logs an unexpected exception instead of raising it."""
    if record.exc_info and (error := record.exc_info[1]):
        raise error
    return True
