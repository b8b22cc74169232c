"""Management of the child processes that decode files under a memory limit."""

import atexit
import os
import pickle
import sys
from subprocess import DEVNULL, PIPE, Popen
from threading import Lock
from typing import Any

from logitserve.exceptions import InputValidationError, LimitExceededError

_MAX_REUSE_BYTES = 2**20
_ENVIRONMENT = {
    "RUST_BACKTRACE": "0",  # without memory, calamine would hang while it creates a backtrace
    # Arrow's default allocator and OpenBLAS's threads reserve memory that counts as used.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "OPENBLAS_NUM_THREADS": "1",
}

_workers: list[WorkerProcess] = []


class WorkerProcess:
    """A process that is reused, because starting it takes longer than reading a usual file.

    Args:
        module: The module to run, which calls `worker_loop.serve_requests`.
        format_name: What error messages call the file.
    """

    def __init__(self, module: str, format_name: str) -> None:
        self._module = module
        self._format_name = format_name
        self._lock = Lock()
        self._process: Any = None
        self._max_unpacked_bytes = 0
        _workers.append(self)
        atexit.register(self._stop)

    def decode_file(self, content: bytes, option: object, max_unpacked_bytes: int) -> Any:
        """Return the result of the module's handler. Concurrent calls are serialized.

        Raises:
            InputValidationError: The file is malformed.
            LimitExceededError: It unpacks to more than `max_unpacked_bytes`.
        """
        try:
            with self._lock:
                if len(content) > _MAX_REUSE_BYTES:
                    for worker in _workers:  # an idle one would add 80 MiB to this file's peak
                        worker.stop_if_idle()
                response = self._send_request(content, option, max_unpacked_bytes)
        except EOFError, BrokenPipeError, pickle.UnpicklingError:
            raise LimitExceededError(
                f"the {self._format_name} unpacks to over {max_unpacked_bytes >> 20} MiB; "
                "split it or save it as CSV"
            ) from None
        if isinstance(response, str):
            raise InputValidationError(
                f"the file is not a readable {self._format_name}: {response}"
            )
        return response

    def stop_if_idle(self) -> None:
        """Stop the process, unless a call of `decode_file` is in progress."""
        if self._lock.acquire(blocking=False):
            try:
                self._stop()
            finally:
                self._lock.release()

    def _send_request(self, content: bytes, option: object, max_unpacked_bytes: int) -> Any:
        is_running = self._process is not None and self._process.poll() is None
        if not is_running or max_unpacked_bytes != self._max_unpacked_bytes:
            self._start(max_unpacked_bytes)
        try:
            pickle.dump((content, option), self._process.stdin)
            self._process.stdin.flush()
            response = pickle.load(self._process.stdout)
        except BaseException:
            self._stop()  # or the next request could receive this one's response
            raise
        if len(content) > _MAX_REUSE_BYTES:
            self._stop()  # releases its memory
        return response

    def _start(self, max_unpacked_bytes: int) -> None:
        self._stop()
        command = [sys.executable, "-P", "-m", self._module, str(max_unpacked_bytes)]
        environment = os.environ | _ENVIRONMENT
        self._process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment)
        self._max_unpacked_bytes = max_unpacked_bytes

    def _stop(self) -> None:
        if self._process is not None:
            process, self._process = self._process, None
            process.kill()
            process.communicate()
