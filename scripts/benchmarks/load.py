"""Generates load with wrk, which cycles through a list of requests."""

import json
import subprocess
from dataclasses import dataclass
from tempfile import NamedTemporaryFile

from . import HOST, PACKAGE_DIRECTORY, BenchmarkError
from .request_formats import Request

TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class LoadResult:
    seconds: float
    requests_per_second: float
    p99_ms: float


def generate_load(
    requests: list[Request], port: int, status: int, connection_count: int, seconds: int
) -> LoadResult:
    """Keep `connection_count` requests in flight. Any status but `status` is an error."""
    with NamedTemporaryFile() as file:
        for request in requests:
            message = _format_message(request, port)
            file.write(b"%d\n%b" % (len(message), message))
        file.flush()
        command = [
            "wrk",
            "--threads=1",
            f"--connections={connection_count}",
            f"--duration={seconds}s",
            f"--timeout={TIMEOUT_SECONDS}s",
            f"--script={PACKAGE_DIRECTORY / 'load.lua'}",
            f"http://{HOST}:{port}",
            *("--", file.name, str(status)),
        ]
        output = subprocess.check_output(command, text=True, timeout=seconds + TIMEOUT_SECONDS)

    totals = json.loads(output.splitlines()[-1])
    if totals["unexpected"] or totals["socket_errors"] or not totals["responses"]:
        raise BenchmarkError(
            f"under load, {totals['unexpected']} of {totals['responses']} responses had a status"
            f" other than {status}, and there were {totals['socket_errors']} socket errors"
        )
    return LoadResult(
        seconds=totals["seconds"],
        requests_per_second=totals["responses"] / totals["seconds"],
        p99_ms=totals["p99_us"] / 1e3,
    )


def _format_message(request: Request, port: int) -> bytes:
    headers = {"Host": f"{HOST}:{port}", "Content-Length": len(request.body), **request.headers}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"{request.method} {request.path} HTTP/1.1\r\n{lines}\r\n".encode() + request.body
