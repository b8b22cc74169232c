"""A new server process, with measurements of its memory and of the latency of /health."""

import resource
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from scripts.stress.report import ResultRow
from tests.support import ServerClient, start_server

MAX_MEMORY_MIB = 500
MAX_LATENCY_SECONDS = 1
_DATA_LIMIT_BYTES = 2**30  # a defect then terminates the server, and cannot exhaust the machine


def measure_memory_mib(server: ServerClient, status_key: str = "VmRSS") -> float:
    """Sum a key of /proc/PID/status over the server and the processes that decode its files."""
    pids = [server.process.pid]
    with suppress(OSError):  # a thread or a process may exit meanwhile
        for children in Path(f"/proc/{pids[0]}/task").glob("*/children"):
            for pid in map(int, children.read_text().split()):
                # Until its `exec`, a child reports the memory of its parent.
                if b"_worker" in Path(f"/proc/{pid}/cmdline").read_bytes():
                    pids.append(pid)
    return sum(_read_status_mib(pid, status_key) for pid in pids)


def _read_status_mib(pid: int, status_key: str) -> float:
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        return int(status.partition(f"{status_key}:")[2].split()[0]) / 1024
    except OSError, IndexError:  # the process has exited
        return 0


class ServerMonitor:
    """Records the maxima until `stop_event` is set."""

    def __init__(self, server: ServerClient) -> None:
        self.server = server
        self.stop_event = threading.Event()
        self.max_latency_seconds = self.peak_mib = 0.0

    def sample_latency(self) -> None:
        is_stopped = False
        while not is_stopped:
            is_stopped, start_time = self.stop_event.wait(0.02), time.monotonic()
            assert self.server.get("/health").status_code == 200
            self.max_latency_seconds = max(self.max_latency_seconds, time.monotonic() - start_time)

    def sample_memory(self) -> None:
        while not self.stop_event.wait(0.01):
            self.peak_mib = max(self.peak_mib, measure_memory_mib(self.server))
        # The kernel records the peak of one process, which samples can miss.
        self.peak_mib = max(self.peak_mib, _read_status_mib(self.server.process.pid, "VmHWM"))

    def create_row(self, cells: dict[str, object], has_passed: bool) -> ResultRow:
        """Add the maxima to `cells`, and their bounds to `has_passed`."""
        maxima = {
            "Peak MiB": f"{self.peak_mib:.0f}",
            "Slowest `/health`, s": f"{self.max_latency_seconds:.2f}",
        }
        is_bounded = (
            self.peak_mib < MAX_MEMORY_MIB and self.max_latency_seconds < MAX_LATENCY_SECONDS
        )
        return ResultRow(cells | maxima, has_passed and is_bounded)


@contextmanager
def monitor_server(**settings: object) -> Iterator[ServerMonitor]:
    """Start a server under a memory limit. The monitor's maxima are final after the block."""
    with start_server(**settings) as server, ThreadPoolExecutor(2) as pool:
        limits = _DATA_LIMIT_BYTES, _DATA_LIMIT_BYTES
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, limits)
        monitor = ServerMonitor(server)
        samplers = pool.submit(monitor.sample_latency), pool.submit(monitor.sample_memory)
        try:
            yield monitor
            monitor.stop_event.set()
            for sampler in samplers:
                sampler.result()
        except Exception as error:
            error.add_note(f"Server exit status: {server.process.poll()}\n{server.read_log()}")
            raise
        finally:
            monitor.stop_event.set()
            server.process.kill()  # a process at its memory limit may not handle SIGTERM
