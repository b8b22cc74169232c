"""Runs database jobs in threads with their own limits, so that they never delay scoring."""

from collections.abc import Callable
from functools import cached_property

import anyio
import anyio.to_thread
from starlette.requests import Request

from logitserve.exceptions import StorageUnavailableError
from logitserve.server.context import get_context
from logitserve.settings import Settings
lazy from logitserve.storage.case_repository import CaseRepository, create_case_repository

MAX_PENDING_JOB_COUNT = 256
QUERY_TIMEOUT_SECONDS = 12
SCAN_TIMEOUT_SECONDS = 300

type CaseJob[T] = Callable[[CaseRepository], T]


class CaseExecutor:
    """Calls functions of a `CaseRepository` in worker threads.

    Both methods raise `StorageUnavailableError` if the queue is full or the job times out. A job
    that times out in the queue never runs. One that has started keeps its thread until it ends.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pending_job_count = 0
        self._last_error = ""
        # SQLite has one writer at a time, and jobs that queue here do not poll for its lock.
        self._query_limiter = anyio.CapacityLimiter(4 if settings.database_url else 1)
        self._scan_limiter = anyio.CapacityLimiter(1)

    async def run_query[T](self, job: CaseJob[T]) -> T:
        """Run a job that accesses one case or one page of cases."""
        return await self._run_job(job, self._query_limiter, QUERY_TIMEOUT_SECONDS)

    async def run_scan[T](self, job: CaseJob[T]) -> T:
        """Run a job that reads all of a model's cases. Queries do not queue behind it."""
        return await self._run_job(job, self._scan_limiter, SCAN_TIMEOUT_SECONDS)

    @cached_property
    def _repository(self) -> CaseRepository:
        """Only worker threads access this, so importing SQLAlchemy does not block the loop."""
        return create_case_repository(self._settings)

    async def _run_job[T](
        self, job: CaseJob[T], limiter: anyio.CapacityLimiter, timeout_seconds: float
    ) -> T:
        if self._pending_job_count >= MAX_PENDING_JOB_COUNT:
            raise self._create_overload_error()
        self._pending_job_count += 1
        try:
            with anyio.fail_after(timeout_seconds):
                result = await anyio.to_thread.run_sync(
                    lambda: job(self._repository), abandon_on_cancel=True, limiter=limiter
                )
        except TimeoutError:
            raise self._create_overload_error() from None
        except StorageUnavailableError as error:
            self._last_error = str(error)
            raise
        finally:
            self._pending_job_count -= 1
        self._last_error = ""
        return result

    def _create_overload_error(self) -> StorageUnavailableError:
        cause = self._last_error or "the case log's database is responding too slowly"
        return StorageUnavailableError(f"{cause}; the request is safe to retry", "database")


async def get_case_executor(request: Request) -> CaseExecutor:
    """Return the application's executor, which the first call creates. A FastAPI dependency."""
    state = request.app.state
    if not hasattr(state, "case_executor"):
        state.case_executor = CaseExecutor(get_context(request).settings)
    executor: CaseExecutor = state.case_executor
    return executor
