"""Rules that involve two values of a record. Each takes scalars or whole columns."""

from typing import Any

from logitserve.features.matrix import CellFlag
from logitserve.features.spec import Feature, ModelSpec


def find_unit_dependencies(spec: ModelSpec, for_training: bool = False) -> list[tuple[int, int]]:
    """Return the index of each feature that has a `UnitAmbiguity`, and of its `beside` feature."""
    return [
        (index, spec.feature_names.index(feature.doubt.beside))
        for index, feature in enumerate(spec.fields)
        if feature.doubt and (for_training or not feature.doubt.training_only)
    ]


def has_ambiguous_unit(flags: Any, beside_flags: Any) -> Any:
    """Whether a value has no unit while the related value came in an alternative unit."""
    return (flags & CellFlag.UNITLESS != 0) & (beside_flags & CellFlag.CONVERTED != 0)


def has_conflict(first: Any, first_flags: Any, second: Any, second_flags: Any) -> Any:
    """Whether two values of one feature differ. A missing value agrees with any other."""
    is_unsupported = (first_flags | second_flags) & CellFlag.UNSUPPORTED != 0
    is_observed = (first == first) | (second == second)
    return (abs(first - second) > 0) | (is_unsupported & is_observed)


def describe_conflict(feature: Feature) -> str:
    return f"{feature.name} is given twice, with different values; send one"
