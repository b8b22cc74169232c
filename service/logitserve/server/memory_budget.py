"""A limit on the memory of large requests, so that small requests are always answered."""

import sys
from collections.abc import Callable

import anyio.to_thread
from starlette.types import Scope
lazy import pyarrow as pa

from logitserve.exceptions import ServiceUnavailableError

RESERVED_BYTES_KEY = "logitserve.reserved_bytes"

# A queued job counts for this much however small its body is, since a workbook can expand.
_MIN_JOB_BYTES = 2**20


class MemoryBudget:
    """Counts the bytes that requests in progress hold. `RequestMiddleware` releases them."""

    def __init__(self, capacity_bytes: int) -> None:
        self.capacity_bytes = capacity_bytes
        self.reserved_bytes = 0
        self._has_run_job = False
        # Under the interpreter's lock, a second thread would add memory and no speed.
        self._limiter = anyio.CapacityLimiter(1)

    def reserve(self, scope: Scope, byte_count: int) -> None:
        """Reserve bytes for a request, or reject it. A request on its own always fits."""
        has_other_requests = self.reserved_bytes > scope.get(RESERVED_BYTES_KEY, 0)
        if has_other_requests and self.reserved_bytes + byte_count > self.capacity_bytes:
            raise ServiceUnavailableError(
                "the service is busy with other large requests; try again", "busy"
            )
        self.charge(scope, byte_count)

    def charge(self, scope: Scope, byte_count: int) -> None:
        """Count bytes that are already allocated, without rejecting the request."""
        self.reserved_bytes += byte_count
        scope[RESERVED_BYTES_KEY] = scope.get(RESERVED_BYTES_KEY, 0) + byte_count

    def release(self, scope: Scope) -> None:
        self.reserved_bytes -= scope.pop(RESERVED_BYTES_KEY)

    async def run_job[T, *Ts](self, scope: Scope, job: Callable[[*Ts], T], *arguments: *Ts) -> T:
        """Admit a request's slow job under the budget, then call it as `run_in_thread` does."""
        self.reserve(scope, _MIN_JOB_BYTES)
        return await self.run_in_thread(job, *arguments)

    async def run_in_thread[T, *Ts](self, job: Callable[[*Ts], T], *arguments: *Ts) -> T:
        """Call `job` in a worker thread. Jobs run one at a time, in order."""
        return await anyio.to_thread.run_sync(
            self._call_job, job, *arguments, limiter=self._limiter
        )

    def trim_allocators(self) -> None:
        """Return the memory that jobs have freed since the last call to the operating system."""
        has_run_job, self._has_run_job = self._has_run_job, False
        if has_run_job and "pyarrow" in sys.modules:  # only tables retain much
            pa.default_memory_pool().release_unused()

    def _call_job[T, *Ts](self, job: Callable[[*Ts], T], *arguments: *Ts) -> T:
        try:
            return job(*arguments)
        finally:
            self._has_run_job = True
            # Otherwise the next job reuses the memory, which is faster.
            if self.reserved_bytes > self.capacity_bytes / 2:
                self.trim_allocators()
