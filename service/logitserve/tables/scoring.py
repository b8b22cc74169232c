"""Writing of a table with a model's predictions appended to its columns."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from logitserve.features.cell_warnings import WarningDetail
from logitserve.features.matrix import BoolArray, FeatureMatrix, FloatArray
from logitserve.model.fragments import NameLister, format_numbers, join_fragments
from logitserve.model.logistic import LogisticModel
from logitserve.model.scores import BatchScores
from logitserve.tables.arrays import ArrowArray, encode_distinct, replace_nan
from logitserve.tables.csv_writer import escape_text, format_header, format_lines
from logitserve.tables.options import DELIMITERS_BY_FORMAT, TableFormat
from logitserve.tables.prefetch import prefetch_batches
from logitserve.tables.reader import TableReader
from logitserve.tables.writers import make_unique_names, write_batches

_NAME_SEPARATOR = b";"


def write_scored_table(
    file: IO[bytes],
    table_format: TableFormat,
    model: LogisticModel,
    reader: TableReader,
    threshold: float | None = None,
    on_scores: Callable[[BatchScores], None] | None = None,
    *,
    delimiter: str | None = None,
    decimal_mark: str = ".",
) -> None:
    """Write every input column, then `label`, `probability_<class 1>`, `imputed` and `warnings`.

    After an error, `file` holds part of the table and must be discarded.

    Args:
        file: The binary file to write.
        table_format: Its format.
        model: The model.
        reader: The table, opened for the model's spec.
        threshold: A probability above this gives the label of class 1. By default, the model's.
        on_scores: Called with each block of scores in row order, possibly in another thread.
        delimiter: Replaces the delimiter of CSV or TSV.
        decimal_mark: That of the probabilities in CSV or TSV.
    """
    threshold = model.resolve_threshold(threshold)

    def score_blocks(matrix: FeatureMatrix) -> Iterator[BatchScores]:
        for scores in map(model.score_matrix, matrix.iter_blocks()):
            if on_scores:
                on_scores(scores)
            yield scores

    names = ["label", f"probability_{model.class_names[1]}", "imputed", "warnings"]
    header = reader.header + make_unique_names(names, reader.header)
    formats, parsed = reader.table.column_formats, reader.iter_parsed_batches()
    prefetch: Callable[[Any], Any] = prefetch_batches if reader.table.uses_prefetch else iter
    if table_format not in DELIMITERS_BY_FORMAT:
        batches = (
            [
                *(map(replace_nan, batch.columns) if reader.table.nan_is_null else batch.columns),
                *_create_typed_columns(model, score_blocks(matrix), threshold),
            ]
            for batch, matrix in parsed
        )
        write_batches(
            file,
            table_format,
            header,
            prefetch(batches),
            column_formats=formats,
            has_fixed_types=reader.table.has_fixed_types,
        )
        return

    delimiter = delimiter or DELIMITERS_BY_FORMAT[table_format]
    formatter = _get_line_formatter(model, delimiter, decimal_mark)
    file.write(format_header(header, delimiter))
    formatted = (
        (format_lines(batch.columns, delimiter, formats) if batch.columns else [], matrix)
        for batch, matrix in parsed
    )
    for lines, matrix in prefetch(formatted):
        start = 0
        for scores in score_blocks(matrix):
            block_lines, start = lines[start : start + len(scores)], start + len(scores)
            file.write(formatter.append_predictions(block_lines, scores, threshold))


class _LineFormatter:
    """Appends a model's predictions to the lines of a delimited file."""

    def __init__(self, model: LogisticModel, delimiter: str, decimal_mark: str) -> None:
        self._model, self._decimal_mark = model, decimal_mark.encode()
        self._escape = partial(escape_text, delimiter=delimiter)
        self._separator = separator = delimiter.encode()
        labels = [self._escape(name.encode()) for name in model.class_names]
        self._labels = np.array([separator + label + separator for label in labels], object)
        # A name such as -1 is a number alone, and starts a formula if another name follows.
        pieces = [name.encode() + _NAME_SEPARATOR for name in model.feature_names]
        self._escapes_names = list(map(self._escape, pieces)) != pieces

    def append_predictions(
        self, lines: list[bytes], scores: BatchScores, threshold: float
    ) -> bytes:
        """Return a line for each of `scores`. `lines` is empty if the table has no columns."""
        labels = self._labels.take((scores.probabilities > threshold).view(np.uint8)).tolist()
        if not lines:
            lines = [b""] * len(scores)
            labels = [label.removeprefix(self._separator) for label in labels]
        probabilities = format_numbers(scores.probabilities)
        if self._decimal_mark != b".":
            texts = [text.replace(b".", self._decimal_mark) for text in probabilities]
            probabilities = list(map(self._escape, texts))
        if self._escapes_names:
            imputed = [list(map(self._escape, _list_imputed(self._model, scores.imputed_mask)))]
        else:
            imputed = _get_name_lister(self._model).list_fragments(scores.imputed_mask)
        endings = self._model.warning_lister.format_warnings(scores, self._format_last_cell)
        columns = lines, labels, probabilities, self._separator, *imputed, endings
        return join_fragments(columns, len(lines))

    def _format_last_cell(self, warnings: Sequence[WarningDetail]) -> bytes:
        return b"%b%b\n" % (self._separator, self._escape(_join_messages(warnings).encode()))


_get_line_formatter = lru_cache(maxsize=16)(_LineFormatter)


def _create_typed_columns(
    model: LogisticModel, blocks: Iterator[BatchScores], threshold: float
) -> list[ArrowArray]:
    warning_indices: dict[str, int] = {}

    def convert_scores(scores: BatchScores) -> tuple[FloatArray, BoolArray, NDArray[np.int32]]:
        messages = model.warning_lister.format_warnings(scores, _join_messages)
        for message in dict.fromkeys(messages):
            warning_indices.setdefault(message, len(warning_indices))
        indices = np.fromiter(map(warning_indices.get, messages), np.int32, len(messages))
        return scores.probabilities, scores.imputed_mask, indices

    parts = zip(*map(convert_scores, blocks), strict=True)
    probabilities, imputed_mask, indices = map(np.concatenate, parts)
    class_indices = (probabilities > threshold).view(np.int8)
    return [
        pa.DictionaryArray.from_arrays(class_indices, pa.array(model.class_names, pa.string())),
        pa.array(probabilities),
        _create_imputed_column(model, imputed_mask),
        pa.DictionaryArray.from_arrays(indices, pa.array(list(warning_indices), pa.string())),
    ]


def _create_imputed_column(model: LogisticModel, imputed_mask: BoolArray) -> ArrowArray:
    """Join the names once for each distinct mask."""
    packed = np.packbits(np.ascontiguousarray(imputed_mask), axis=1)
    buffers = [None, pa.py_buffer(packed)]
    keys = pa.Array.from_buffers(pa.binary(packed.shape[1]), len(packed), buffers)
    distinct_keys, indices = encode_distinct(keys)
    rows = np.empty(len(distinct_keys), np.intp)
    rows[indices] = np.arange(len(indices))
    return pa.array(_list_imputed(model, imputed_mask[rows]), pa.string()).take(indices)


@lru_cache(maxsize=16)
def _get_name_lister(model: LogisticModel) -> NameLister:
    return NameLister(list(map(str.encode, model.feature_names)), _NAME_SEPARATOR)


def _list_imputed(model: LogisticModel, imputed_mask: BoolArray) -> list[bytes]:
    columns = _get_name_lister(model).list_fragments(imputed_mask)
    return list(map(b"".join, zip(*columns, strict=True))) or [b""] * len(imputed_mask)


def _join_messages(warnings: Sequence[WarningDetail]) -> str:
    return " ".join(warning.message for warning in warnings)
