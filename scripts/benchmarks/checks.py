"""Checks of responses and outputs. A measurement counts only if the program's result is right."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from numpy.typing import ArrayLike

from . import BenchmarkError
from .inputs import Dataset, DataSource
from .process import ServerProcess
from .programs import Program
from .request_formats import Request, RequestFormat

MAX_CHECKED_ROWS = 300  # Before each HTTP run. A larger request is checked in full.
CLIENT_COUNT = 8  # Requests overlap, as under load, to detect a server that mixes up responses.
SAMPLE_SIZE = 2000
# On `NONLINEAR`, a model without its curves or without its interactions is above this.
MAX_NONLINEAR_BRIER_SCORE = 0.165
PENALTY = 1.0
LOSS_TOLERANCE = 1e-7  # Of the mean log-loss.


@dataclass(frozen=True)
class JobOutput:
    """A program's input, and the files and text that it wrote."""

    program: Program
    source: DataSource
    dataset: Dataset
    directory: Path
    stdout: str


def check_responses(
    process: ServerProcess,
    request_format: RequestFormat,
    requests: list[Request],
    probabilities: np.ndarray,
    tolerance: float,
) -> None:
    """Compare responses with offline `probabilities`, of shape (requests, rows per request)."""

    def check_response(request: Request, expected: np.ndarray) -> None:
        try:
            status, body = process.send_request(request)
        except (OSError, HTTPException) as error:
            raise BenchmarkError(f"the request failed: {error!r}") from error
        details = f"\nrequest:  {request.body[:1000]!r}\nresponse: {body[:1000]!r}"
        if status != request_format.status:
            raise BenchmarkError(f"status {status}, expected {request_format.status}{details}")
        if not _is_close(request_format.decode(body), expected, tolerance):
            raise BenchmarkError(f"the offline model returns {expected[:5]}{details}")

    count = max(1, MAX_CHECKED_ROWS // probabilities.shape[1])
    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        list(pool.map(check_response, requests[:count], request_format.get_expected(probabilities)))


def check_scored_table(output: JobOutput) -> None:
    """Check that the table has every input cell, and the right labels and probabilities."""
    (path,) = output.directory.glob("scored.*")
    table = (pyarrow.csv.read_csv if path.suffix == ".csv" else pyarrow.parquet.read_table)(path)
    expected = output.dataset.to_table()
    for name in expected.column_names:
        if not table[name].cast(expected[name].type).equals(expected[name]):
            raise BenchmarkError(f"the output's column {name} differs from the input's")
    probabilities = table["probability_survived"].to_numpy()
    labels = pa.chunked_array([["died", "survived"]]).take((probabilities > 0.5).astype(np.int8))
    if not table["label"].cast(pa.string()).equals(labels):
        raise BenchmarkError("the labels do not match the probabilities")
    _compare_with_offline_model(output, probabilities)


def check_probabilities(output: JobOutput) -> None:
    _compare_with_offline_model(output, np.load(output.directory / "probabilities.npy"))


def check_spline_model(output: JobOutput) -> None:
    """Check the probabilities, and that the model has learnt the curves and the interactions."""
    check_probabilities(output)
    probabilities = np.load(output.directory / "probabilities.npy")
    brier_score = np.mean((probabilities - output.dataset.survived) ** 2)
    if not brier_score < MAX_NONLINEAR_BRIER_SCORE:
        raise BenchmarkError(f"a Brier score of {brier_score:.3f} implies that terms are missing")


def check_metrics(output: JobOutput) -> None:
    probabilities = output.program.predict_offline(output.source, output.dataset)
    survived = output.dataset.survived
    expected = {
        "n": len(probabilities),
        "error_rate": np.mean((probabilities > 0.5) != survived),
        "brier": np.mean((probabilities - survived) ** 2),
    }
    metrics = json.loads(output.stdout)
    if not _is_close([metrics[key] for key in expected], list(expected.values()), 1e-9):
        raise BenchmarkError(f"the metrics are {metrics}, expected {expected}")


def check_trained_model(output: JobOutput) -> None:
    """Check that the written file is a model whose predictions correlate with the outcomes."""
    sample = output.dataset[:SAMPLE_SIZE]
    probabilities = output.program.predict_offline(output.source, sample, output.directory)
    if not np.corrcoef(probabilities, sample.survived)[0, 1] > 0.3:
        raise BenchmarkError("the model's predictions do not correlate with the outcomes")


def check_update(output: JobOutput) -> None:
    if "Updated" not in output.stdout and "Kept" not in output.stdout:
        raise BenchmarkError(f"the update reported no decision: {output.stdout}")


def check_weights(output: JobOutput) -> None:
    """Check that the weights minimize the penalized log-loss."""
    weights = np.array(json.loads((output.directory / "weights.json").read_text()))
    outcomes = output.dataset.survived
    columns = np.column_stack([np.ones(len(outcomes)), output.dataset.values])
    ridge = np.array([0.0] + [PENALTY] * (len(weights) - 1))
    probabilities = 1 / (1 + np.exp(-(columns @ weights)))
    gradient = (probabilities - outcomes) @ columns + ridge * weights
    hessian = (columns.T * (probabilities * (1 - probabilities))) @ columns + np.diag(ridge)
    # Near the minimum, half the squared Newton decrement is the excess loss.
    excess = gradient @ np.linalg.solve(hessian, gradient) / 2 / len(outcomes)
    if not excess <= LOSS_TOLERANCE:
        raise BenchmarkError(f"the mean log-loss is {excess:.1e} above the minimum")


def _compare_with_offline_model(output: JobOutput, probabilities: np.ndarray) -> None:
    sample = slice(None, None, len(output.dataset) // SAMPLE_SIZE + 1)
    expected = output.program.predict_offline(output.source, output.dataset[sample])
    if not _is_close(probabilities[sample], expected, output.program.tolerance):
        raise BenchmarkError("the probabilities differ from those of the offline model")


def _is_close(actual: ArrayLike, expected: ArrayLike, tolerance: float) -> bool:
    return np.shape(actual) == np.shape(expected) and np.allclose(actual, expected, 0, tolerance)
