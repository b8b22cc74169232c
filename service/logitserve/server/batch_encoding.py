"""JSON for the results of a batch. A test checks that it equals that of one dict per record."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec

from logitserve.features.cell_warnings import WarningDetail
from logitserve.features.matrix import BoolArray, FloatArray, IndexArray
from logitserve.model.fragments import Fragments, NameLister, format_numbers, join_fragments
from logitserve.model.logistic import LogisticModel
from logitserve.model.responses import PREDICTION, PROBABILITIES, ResultFormat
from logitserve.model.scores import BatchScores

_encode = msgspec.json.encode


def encode_results(
    model: LogisticModel,
    scores: BatchScores,
    threshold: float,
    result_format: ResultFormat[Any],
    row_numbers: IndexArray | None = None,
) -> bytes:
    """Return the JSON objects of all results, separated by commas."""
    if result_format is PROBABILITIES:
        columns = _encode_probabilities(model, scores.probabilities)
    elif result_format is PREDICTION:
        columns = [_encode_predictions(model, scores.probabilities > threshold)]
    else:
        results = result_format.create_for_batch(model, scores, threshold)
        if row_numbers is not None:
            for result, row in zip(results, row_numbers.tolist(), strict=True):
                result["row"] = row
        return _encode(results)[1:-1]
    columns += _get_name_lister(model).list_fragments(scores.imputed_mask)
    columns.append(model.warning_lister.format_warnings(scores, _encode_warnings))
    if row_numbers is not None:
        columns += b',"row":', format_numbers(row_numbers)
    return join_fragments([*columns, b"},"], len(scores))[:-1]


def _encode_probabilities(model: LogisticModel, probabilities: FloatArray) -> list[Fragments]:
    negative, positive = map(_encode, model.class_names)
    return [
        b'{"probabilities":{%b:' % negative,
        format_numbers(1 - probabilities),
        b",%b:" % positive,
        format_numbers(probabilities),
        b'},"imputed":[',
    ]


def _encode_predictions(model: LogisticModel, is_positive: BoolArray) -> list[bytes]:
    prefixes = [
        b'{"prediction":%d,"label":%b,"imputed":[' % (index, _encode(name))
        for index, name in enumerate(model.class_names)
    ]
    return list(map(prefixes.__getitem__, is_positive.tolist()))


@lru_cache(maxsize=16)
def _get_name_lister(model: LogisticModel) -> NameLister:
    return NameLister(list(map(_encode, model.feature_names)), b",")


def _encode_warnings(warnings: Sequence[WarningDetail]) -> bytes:
    messages = b'],"warnings":' + _encode([warning.message for warning in warnings])
    return messages + b',"warning_details":' + _encode(warnings) if warnings else messages
