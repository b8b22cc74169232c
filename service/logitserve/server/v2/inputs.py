"""The interpretation of a request's tensors as a model's records."""

from dataclasses import dataclass
from itertools import batched
from typing import Any, Self

import numpy as np

from logitserve.exceptions import InputValidationError
from logitserve.features.matrix import FeatureMatrix, ParsedRecord
from logitserve.model.logistic import LogisticModel
from logitserve.server.v2.schemas import InputTensor
from logitserve.server.v2.tensors import TensorValues


@dataclass(slots=True)
class InputRecords:
    """Records whose values are not yet parsed.

    Attributes:
        model: The model that scores them.
        tensor_values: One column for each of `keys`, or else all positional rows in one tensor.
        keys: The feature name of each column, if the tensors are columns.
        row_count: The number of records.
    """

    model: LogisticModel
    tensor_values: list[TensorValues]
    keys: list[str] | None
    row_count: int

    @classmethod
    def from_tensors(
        cls, model: LogisticModel, tensors: list[InputTensor], tensor_values: list[TensorValues]
    ) -> Self:
        """Detect the layout of `tensors`, or raise `InputValidationError` if there is none."""
        first, value_count = tensors[0], len(tensor_values[0])
        feature_count = len(model.spec.positional_names)
        if not value_count:
            raise InputValidationError("the input has no rows")
        is_named = _is_column(first) and model.feature_parser.resolver.resolve(first.name)
        if len(tensors) == 1 and not is_named and first.shape[-1:] == [feature_count]:
            return cls(model, tensor_values, None, value_count // feature_count)
        if not all(map(_is_column, tensors)) or set(map(len, tensor_values)) != {value_count}:
            raise InputValidationError(
                f"send one tensor of shape [rows, {feature_count}], or for each field a tensor of "
                f"its name and shape [rows]; got {[tensor.shape for tensor in tensors[:5]]}"
            )
        keys = [tensor.name for tensor in tensors]
        if len(set(keys)) < len(keys):
            raise InputValidationError("two inputs have the same name")
        return cls(model, tensor_values, keys, value_count)

    def parse_record(self) -> ParsedRecord:
        """Parse the only record."""
        (record,) = self._list_records()
        return self.model.feature_parser.parse_record(record)

    def parse_matrix(self) -> FeatureMatrix:
        """Parse all records."""
        parser = self.model.feature_parser
        arrays = [values for values in self.tensor_values if isinstance(values, np.ndarray)]
        if len(arrays) < len(self.tensor_values):
            return parser.parse_records(self._list_records())
        numbers = np.column_stack(arrays) if self.keys else arrays[0].reshape(self.row_count, -1)
        return parser.parse_matrix(numbers, self.keys)

    def _list_records(self) -> list[Any]:
        columns = list(map(_convert_to_list, self.tensor_values))
        if self.keys:
            return [dict(zip(self.keys, row, strict=True)) for row in zip(*columns, strict=True)]
        return list(
            map(list, batched(columns[0], len(self.model.spec.positional_names), strict=True))
        )


def _is_column(tensor: InputTensor) -> bool:
    return tensor.shape[1:] in ([], [1])


def _convert_to_list(values: TensorValues) -> list[Any]:
    if isinstance(values, list):
        return values
    return [number if number == number else None for number in values.tolist()]
