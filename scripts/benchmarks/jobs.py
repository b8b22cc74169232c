"""The timed processes: commands, the Python API and the solver. To add one, extend `JOBS`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from . import checks
from .inputs import (
    COLIC,
    CORRELATED,
    FIELDS_50,
    FIELDS_500,
    FIELDS_1500,
    NONLINEAR,
    Dataset,
    DataSource,
)
from .programs import ASSUME_FINITE, LOGITSERVE, LOGITSERVE_IMPORTED, PANDAS, Program

# Small frames are consecutive slices of this many rows, so that successive calls differ.
MIN_FRAME_INPUT_ROWS = 500


@dataclass(frozen=True)
class Task:
    """What the programs of a job do.

    Attributes:
        programs: logitserve, then its fastest peer if it has one.
        write_input: Writes the rows into a directory, and returns the file's path.
        is_self_timed: The programs print the seconds to report, which exclude startup and I/O.
        min_input_rows: The input has at least this many rows, whatever the job's `row_count`.
    """

    programs: tuple[Program, ...]
    write_input: Callable[[Dataset, Path], Path]
    check_output: Callable[[checks.JobOutput], None]
    is_self_timed: bool = False
    min_input_rows: int = 0


@dataclass(frozen=True)
class Job:
    name: str
    title: str
    task: Task
    row_count: int
    source: DataSource = COLIC
    runs: int = 3
    thread_count: int | None = None  # Of BLAS, with as many cores. None is two cores and defaults.


def _write_csv(dataset: Dataset, directory: Path) -> Path:
    (path := directory / "records.csv").write_bytes(dataset.to_csv())
    return path


def _write_labelled_csv(dataset: Dataset, directory: Path) -> Path:
    (path := directory / "records.csv").write_bytes(dataset.to_csv(has_outcome=True))
    return path


def _write_parquet(dataset: Dataset, directory: Path) -> Path:
    (path := directory / "records.parquet").write_bytes(dataset.to_parquet())
    return path


def _write_arrays(dataset: Dataset, directory: Path) -> Path:
    # Column-major, as data frames are. glum is slower on row-major arrays.
    columns = np.asfortranarray(dataset.values)
    np.savez(path := directory / "arrays.npz", columns=columns, outcomes=1.0 * dataset.survived)
    return path


def _pair_with_pandas(arguments: str, peer_script: str, name: str = "") -> tuple[Program, ...]:
    return (
        replace(LOGITSERVE, command=f"logitserve {arguments}"),
        replace(PANDAS, name=name or PANDAS.name, command=f"python {{peer}}/{peer_script}"),
    )


def _create_predict_task(suffix: str, write_input: Callable[[Dataset, Path], Path]) -> Task:
    output = f"{{output}}/scored{suffix}"
    programs = _pair_with_pandas(
        f"predict {{model}}.joblib {{input}} --out {output}", f"score.py {{input}} {output}"
    )
    return Task(programs, write_input, checks.check_scored_table)


def _create_frame_task(
    program: Program,
    model_path: str,
    pipeline: str,
    check_output: Callable[[checks.JobOutput], None] = checks.check_probabilities,
) -> Task:
    """Compare `predict_proba(frame)` with that of a pipeline from `peers/shared/train.py`."""
    command = "python {shared}/score_frames.py {input} {row_count} {output}/probabilities.npy"
    programs = (
        replace(
            program, peer=LOGITSERVE_IMPORTED.peer, command=f"{command} logitserve {model_path}"
        ),
        replace(
            PANDAS,
            name="scikit-learn",
            command=f"{command} scikit-learn model.joblib",
            train_command=f"{PANDAS.train_command} {pipeline}",
            variables=(ASSUME_FINITE,),
        ),
    )
    return Task(programs, _write_parquet, check_output, True, MIN_FRAME_INPUT_ROWS)


PREDICT = _create_predict_task(".csv", _write_csv)
PREDICT_ONLY = replace(PREDICT, programs=PREDICT.programs[:1])
PREDICT_PARQUET = _create_predict_task(".parquet", _write_parquet)
EVALUATE = Task(
    _pair_with_pandas("evaluate {model}.joblib {input} --json", "evaluate.py {input}"),
    _write_labelled_csv,
    checks.check_metrics,
)
_TRAIN = "train {input} --target outcome --out {output}/{model}.joblib"
_PEER_TRAIN = "train.py {input} {output}/model.joblib"
TRAIN_LINEAR = Task(
    _pair_with_pandas(f"{_TRAIN} --linear", _PEER_TRAIN),
    _write_labelled_csv,
    checks.check_trained_model,
)
TRAIN = replace(
    TRAIN_LINEAR,
    programs=_pair_with_pandas(_TRAIN, f"{_PEER_TRAIN} --boosting", "HistGradientBoosting"),
)
_UPDATE_PROGRAM = replace(
    LOGITSERVE,
    command="logitserve update {model}.joblib {input}",
    variables=(("LOGITSERVE_STATE_DIR", "{output}"),),
)
UPDATE = Task((_UPDATE_PROGRAM,), _write_labelled_csv, checks.check_update)
_FIT = f"python {{shared}}/fit.py {checks.PENALTY} {{input}} {{output}}/weights.json"
FIT = Task(
    tuple(
        Program(name=name, peer=name, command=f"{_FIT} {name}", train_command="")
        for name in ("logitserve", "glum")
    ),
    _write_arrays,
    checks.check_weights,
    is_self_timed=True,
)
FRAME = _create_frame_task(LOGITSERVE, "{model}.joblib", "one-hot")
SPLINES = _create_frame_task(LOGITSERVE, "{model}.joblib", "splines", checks.check_spline_model)
_IMPORT = LOGITSERVE_IMPORTED.train_command.replace("scaled", "named-one-hot")
IMPORTED = _create_frame_task(
    replace(LOGITSERVE_IMPORTED, train_command=_IMPORT), "models/{model}.joblib", "named-one-hot"
)

_JOBS = [
    Job("predict-100", "`predict`, 100 rows", PREDICT, 100),
    Job("predict-1m", "`predict`, 1,000,000 rows", PREDICT, 1_000_000),
    Job("predict-parquet-1m", "`predict`, 1,000,000 rows of Parquet", PREDICT_PARQUET, 1_000_000),
    Job("predict-50-fields", "`predict`, 20,000 × 50", PREDICT_ONLY, 20_000, FIELDS_50),
    Job("predict-500-fields", "`predict`, 20,000 × 500", PREDICT, 20_000, FIELDS_500),
    Job("evaluate-100", "`evaluate`, 100 rows", EVALUATE, 100),
    Job("evaluate-1m", "`evaluate`, 1,000,000 rows", EVALUATE, 1_000_000),
    Job("train-100", "`train --linear`, 100 rows", TRAIN_LINEAR, 100),
    Job("train-1m", "`train --linear`, 1,000,000 rows", TRAIN_LINEAR, 1_000_000),
    Job("train-500-fields", "`train --linear`, 5,000 × 500", TRAIN_LINEAR, 5000, FIELDS_500),
    Job("train-1500-fields", "`train --linear`, 100 × 1,500", TRAIN_LINEAR, 100, FIELDS_1500),
    Job("train-shapes", "`train`, 200,000 rows", TRAIN, 200_000),
    Job("update-100", "`update`, 100 rows", UPDATE, 100),
    Job("update-1m", "`update`, 1,000,000 rows", UPDATE, 1_000_000, runs=1),
    Job("python-1", "A frame of 1 row", FRAME, 1),
    Job("python-100", "A frame of 100 rows", FRAME, 100),
    Job("python-1m", "A frame of 1,000,000 rows", FRAME, 1_000_000),
    Job("python-splines", "100,000 rows, splines and interactions", SPLINES, 100_000, NONLINEAR),
    Job("python-imported", "100,000 rows, an imported pipeline", IMPORTED, 100_000),
    Job("fit", "The solver, on two cores", FIT, 1_000_000, CORRELATED, thread_count=2),
    Job("fit-one-core", "The solver, on one core", FIT, 1_000_000, CORRELATED, thread_count=1),
]
JOBS = {job.name: job for job in _JOBS}
