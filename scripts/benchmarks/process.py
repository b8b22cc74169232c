"""Starts and stops a server, and reads its resource usage."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from . import HOST, BenchmarkError
from .inputs import DataSource
from .programs import Program
from .request_formats import Request

START_TIMEOUT_SECONDS = 60
STOP_TIMEOUT_SECONDS = 10
PARENT, USER, SYSTEM, RESIDENT = 1, 11, 12, 21  # Indices in /proc/ID/stat, after the name.


@dataclass(frozen=True)
class ServerProcess:
    """A server. Any workers are counted with it."""

    pid: int
    port: int

    def send_request(self, request: Request) -> tuple[int, bytes]:
        with closing(HTTPConnection(HOST, self.port, timeout=30)) as connection:
            connection.request(request.method, request.path, request.body, request.headers)
            response = connection.getresponse()
            return response.status, response.read()

    def get_resident_mib(self) -> float:
        pages = sum(int(stat[RESIDENT]) for stat in self.read_process_stats().values())
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20

    def get_cpu_seconds(self) -> float:
        ticks = sum(
            int(stat[USER]) + int(stat[SYSTEM]) for stat in self.read_process_stats().values()
        )
        return ticks / os.sysconf("SC_CLK_TCK")

    def read_process_stats(self) -> dict[int, list[str]]:
        """Return the fields of /proc/ID/stat, for the server and its descendants."""
        stats = {}
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(ProcessLookupError, FileNotFoundError):
                stats[int(path.name)] = (path / "stat").read_text().rpartition(")")[2].split()
        members = [self.pid]
        for member in members:
            members.extend(pid for pid, stat in stats.items() if int(stat[PARENT]) == member)
        return {pid: stats[pid] for pid in members if pid in stats}


@contextmanager
def start_server(
    server: Program, source: DataSource, core: int, first_request: Request, status: int = 200
) -> Iterator[tuple[ServerProcess, float]]:
    """Run a server on `core`. Yield it with the seconds until it responded to `first_request`."""
    port = _find_free_port()
    log = server.get_model_directory(source) / "server.log"
    command, variables = server.format_command(server.command, source, port=port)
    started = time.perf_counter()
    with log.open("wb") as output:
        child = subprocess.Popen(
            ["taskset", "--cpu-list", str(core), *command],
            cwd=server.get_model_directory(source),
            env=variables,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    process = ServerProcess(child.pid, port)
    try:
        while (result := _try_request(process, first_request))[0] != status:
            if child.poll() is not None or time.perf_counter() - started > START_TIMEOUT_SECONDS:
                raise BenchmarkError(f"{server.name} returned {result}:\n{log.read_text()}")
            time.sleep(0.005)
        yield process, time.perf_counter() - started
    finally:
        pids = process.read_process_stats() if child.poll() is None else {}
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(STOP_TIMEOUT_SECONDS)
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        child.wait()


def _try_request(process: ServerProcess, request: Request) -> tuple[int | None, object]:
    try:
        return process.send_request(request)
    except OSError as error:
        return None, error


def _find_free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])
