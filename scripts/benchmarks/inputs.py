"""Seeded datasets. The rows that a model scores differ from those that it was trained on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from . import ROOT

# The maximum noise that is added to a measurement, and its decimals. Category codes get none.
JITTER = {
    "rectal_temperature": (0.3, 1),
    "pulse": (6, 0),
    "respiratory_rate": (4, 0),
    "packed_cell_volume": (2, 0),
    "total_protein": (0.3, 1),
}
# The public exams have few patterns of missing values, which would favour a cache keyed by them.
EXTRA_MISSING_RATE = 0.05
# Without label noise, a fit to many resampled rows could memorize the 366 horses.
LABEL_NOISE_RATE = 0.1


@dataclass(frozen=True)
class Dataset:
    fields: list[str]
    values: np.ndarray  # Shape (rows, fields), with NaN for a missing value.
    survived: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice) -> Self:
        return replace(self, values=self.values[rows], survived=self.survived[rows])

    def to_named_records(self) -> list[dict[str, float]]:
        """Return one dict per row, without its missing values."""
        return [
            {name: _narrow_number(x) for name, x in zip(self.fields, row, strict=True) if x == x}
            for row in self.values.tolist()
        ]

    def to_positional_records(self) -> list[list[float]]:
        """Return one list per row. A missing value is 0, which every peer accepts."""
        return [list(map(_narrow_number, row)) for row in np.nan_to_num(self.values).tolist()]

    def to_table(self, *, has_outcome: bool = False) -> pa.Table:
        """Return an id column, the fields and optionally the outcome."""
        columns = {"hospital_number": pa.array(np.arange(len(self)) + 500_000)}
        for name, column in zip(self.fields, self.values.T, strict=True):
            columns[name] = pa.array(column, from_pandas=True)
        if has_outcome:
            columns["outcome"] = pa.array(["died", "survived"]).take(self.survived.astype(int))
        return pa.table(columns)

    def to_csv(self, *, has_outcome: bool = False) -> bytes:
        sink = pa.BufferOutputStream()
        options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
        pyarrow.csv.write_csv(self.to_table(has_outcome=has_outcome), sink, options)
        return bytes(sink.getvalue())

    def to_parquet(self) -> bytes:
        sink = pa.BufferOutputStream()
        pyarrow.parquet.write_table(self.to_table(), sink)
        return bytes(sink.getvalue())


@dataclass(frozen=True)
class DataSource:
    """A distribution of rows. Each program fits its own model, `name`, to the training data."""

    name: str
    get_training_data: Callable[[], Dataset]
    generate_rows: Callable[[int], Dataset]


def _narrow_number(number: float) -> float:
    return int(number) if number.is_integer() else number


def _read_colic_data() -> Dataset:
    table = pyarrow.csv.read_csv(ROOT / "models" / "data" / "horse-colic.csv")
    features = table.drop_columns(["hospital_number", "split", "outcome"])
    values = np.column_stack([column.to_numpy() for column in features.columns])
    return Dataset(features.column_names, values, table["outcome"].to_numpy() == "survived")


def _resample_colic_data(row_count: int) -> Dataset:
    original, random = _read_colic_data(), np.random.default_rng(1)
    indices = random.integers(len(original), size=row_count)
    values = original.values[indices]
    for name, (max_noise, decimals) in JITTER.items():
        column = values[:, original.fields.index(name)]
        column[:] = (column + random.uniform(-max_noise, max_noise, row_count)).round(decimals)
    values[random.random(values.shape, np.float32) < EXTRA_MISSING_RATE] = np.nan
    is_flipped = random.random(row_count) < LABEL_NOISE_RATE
    return Dataset(original.fields, values, original.survived[indices] ^ is_flipped)


def _generate_linear_data(width: int, row_count: int, seed: int = 1) -> Dataset:
    """Return complete numbers of many scales, with up to two decimals, and logistic outcomes."""
    truth, random = np.random.default_rng(width), np.random.default_rng(seed)
    scales, weights = 10 ** truth.uniform(0, 2, width), truth.normal(0, 2 / width**0.5, width)
    normal = random.standard_normal((row_count, width))
    shifts = 10.0 ** truth.integers(3, size=width)
    values = ((normal + truth.uniform(0, 3, width)) * scales * shifts).round() / shifts + 0.0
    survived = random.logistic(size=row_count) < normal @ weights
    return Dataset([f"assay_{index}" for index in range(width)], values, survived)


def _generate_nonlinear_data(row_count: int, seed: int = 1) -> Dataset:
    """Return 12 numbers. Columns 0 to 3 have curves, and the pairs (4, 5) and (6, 7) interact."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((12, row_count))
    curves = np.abs(x[0]) - np.sin(2 * x[1]) + 0.5 * x[2] ** 2 - 1.5 * np.maximum(x[3], 0)
    log_odds = curves + 0.8 * (x[4] * x[5] - x[6] * x[7]) + 0.4 * x[4:].sum(axis=0) - 0.7
    survived = random.logistic(size=row_count) < log_odds
    return Dataset([f"assay_{index}" for index in range(12)], x.T.round(2) + 0.0, survived)


def _generate_correlated_data(row_count: int, seed: int = 0, width: int = 21) -> Dataset:
    """Return standard normal columns, with correlation 0.7 between neighbours."""
    random = np.random.default_rng(seed)
    indices = np.arange(width)
    correlation = 0.7 ** np.abs(indices[:, None] - indices)
    columns = random.standard_normal((row_count, width)) @ np.linalg.cholesky(correlation).T
    log_odds = 0.5 + columns @ random.normal(0, 0.5, width)
    return Dataset(list(map(str, indices)), columns, random.logistic(size=row_count) < log_odds)


def _create_source(name: str, generate: Callable[..., Dataset], row_count: int) -> DataSource:
    return DataSource(name, partial(generate, row_count, seed=0), generate)


COLIC = DataSource("horse-colic", _read_colic_data, _resample_colic_data)
FIELDS_50 = _create_source("fields-50", partial(_generate_linear_data, 50), 5000)
FIELDS_500 = _create_source("fields-500", partial(_generate_linear_data, 500), 5000)
FIELDS_1500 = _create_source("fields-1500", partial(_generate_linear_data, 1500), 100)
NONLINEAR = _create_source("nonlinear", _generate_nonlinear_data, 5000)
CORRELATED = _create_source("correlated", _generate_correlated_data, 1000)
