from subprocess import Popen

import pandas as pd
import pytest

from logitserve.exceptions import InputValidationError
from logitserve.tables.sources import worker_process
from logitserve.tables.sources.worker_process import WorkerProcess

pytestmark = pytest.mark.process

MODULE = "logitserve.tables.sources.parquet_worker"


@pytest.mark.parametrize(("size", "is_idle_process_kept"), [(100, True), (2**21, False)])
def test_only_a_large_file_stops_other_idle_workers(monkeypatch, size, is_idle_process_kept):
    processes = []

    def start_process(*arguments, **options):
        processes.append(Popen(*arguments, **options))
        return processes[-1]

    monkeypatch.setattr(worker_process, "Popen", start_process)
    idle_worker, active_worker = WorkerProcess(MODULE, "file"), WorkerProcess(MODULE, "file")
    content = pd.DataFrame({"pulse": [60]}).to_parquet()
    expected = idle_worker.decode_file(content, 100, 2**24)
    with pytest.raises(InputValidationError):
        active_worker.decode_file(bytes(size), 100, 2**24)
    assert (processes[0].poll() is None) == is_idle_process_kept
    assert idle_worker.decode_file(content, 100, 2**24) == expected
    idle_worker.stop_if_idle()
    active_worker.stop_if_idle()
