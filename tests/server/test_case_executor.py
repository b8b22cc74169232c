import asyncio
import threading

import pytest

from logitserve.exceptions import StorageUnavailableError
from logitserve.server import case_executor
from logitserve.settings import Settings


def test_a_job_that_times_out_keeps_its_thread(monkeypatch, tmp_path):
    """Otherwise a stalled database would get one more thread with every request."""
    monkeypatch.setattr(case_executor, "QUERY_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(case_executor, "create_case_repository", lambda settings: None)
    executor = case_executor.CaseExecutor(Settings(state_dir=tmp_path, database_url=None))
    release_event, started_jobs = threading.Event(), []

    def block_thread(repository):
        started_jobs.append(repository)
        release_event.wait(10)

    async def run_jobs():
        for _ in range(3):
            with pytest.raises(StorageUnavailableError):
                await executor.run_query(block_thread)

    try:
        asyncio.run(run_jobs())
        assert len(started_jobs) <= 1
    finally:
        release_event.set()
