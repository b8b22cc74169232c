"""Benchmarks of logitserve and its peers. Run them with `scripts/benchmark`.

| Module | Responsibility |
|---|---|
| `scenarios`, `jobs` | The rows of the report: HTTP scenarios, and timed processes |
| `programs`, `inputs`, `request_formats` | What a row runs, and on which data |
| `measure`, `process`, `load` | Running a scenario |
| `timing`, `resource_usage` | Running a job |
| `cases` | Timing the case log, which has no peer |
| `checks` | Verifying responses and outputs |
| `report`, `chart`, `publish` | Writing docs/performance.md |
"""

from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).resolve().parent
ROOT = PACKAGE_DIRECTORY.parents[1]
BUILD_DIRECTORY = ROOT / "build" / "benchmarks"
PEERS_DIRECTORY = PACKAGE_DIRECTORY / "peers"
HOST = "127.0.0.1"

Run = dict[str, float]  # The measurements of one run.
Runs = dict[str, list[Run]]  # By program name, with logitserve first.
Results = dict[str, Runs]  # By the name of the scenario or job.


class BenchmarkError(Exception):
    """A program failed or gave a wrong result, so its measurements are invalid."""
