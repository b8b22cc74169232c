"""The warnings that accompany a prediction."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Final

from logitserve.features.cell_warnings import WarningDetail
from logitserve.features.matrix import BoolArray, CellFlag
from logitserve.features.spec import Feature
from logitserve.model.artifact import ModelArtifact

__all__ = [
    "PARSER_WARNING_FLAGS",
    "WARNING_CODES_BY_FLAG",
    "WarningDetail",
    "WarningFlag",
    "create_warnings",
    "list_warning_ranges",
]

PARSER_WARNING_FLAGS = CellFlag.UNSUPPORTED | CellFlag.AMBIGUOUS_UNIT | CellFlag.OTHER_SCALE


class WarningFlag:
    """The bits that scoring adds to `PARSER_WARNING_FLAGS`."""

    UNTRAINED: Final = 1  # no training record had the feature
    CAUTION: Final = 2  # the value falls under `Feature.caution`
    BASE_RATE: Final = 8  # on a record's first cell: no feature with weight was observed
    CLIPPED: Final = 128  # outside the training range


WARNING_CODES_BY_FLAG: Final = {
    CellFlag.AMBIGUOUS_UNIT: "ambiguous_unit",
    CellFlag.OTHER_SCALE: "other_scale",
    CellFlag.UNSUPPORTED: "unsupported_value",
    WarningFlag.BASE_RATE: "base_rate",
    WarningFlag.CAUTION: "caution",
    WarningFlag.CLIPPED: "outside_training_range",
    WarningFlag.UNTRAINED: "untrained_field",
}

_BASE_RATE_WARNING = WarningDetail(
    "base_rate",
    None,
    "No field that carries weight was recorded, so this is the base rate of the training data "
    "and says nothing about this case.",
)


def list_warning_ranges(
    artifact: ModelArtifact, weighted_mask: BoolArray
) -> list[tuple[int, float, float, int]]:
    """Return a feature's index, a closed range and a `WarningFlag`, for each range that warns."""
    features = artifact.spec.fields
    ranges = [
        (index, -math.inf, math.inf, WarningFlag.UNTRAINED)
        for index, profile in enumerate(artifact.profile)
        if not (any(profile.counts) or weighted_mask[index] or features[index].unused)
    ]
    for index, feature in enumerate(features):
        if not (caution := feature.caution):
            continue
        if caution.level is not None:
            level = feature.get_level_index(caution.level)
            ranges.append((index, level, level, WarningFlag.CAUTION))
        if caution.below is not None:
            high = math.nextafter(caution.below, -math.inf)
            ranges.append((index, -math.inf, high, WarningFlag.CAUTION))
        if caution.above is not None:
            low = math.nextafter(caution.above, math.inf)
            ranges.append((index, low, math.inf, WarningFlag.CAUTION))
    return ranges


def create_warnings(
    features: Sequence[Feature], training_ranges: Sequence[Sequence[float]], flags: bytes
) -> tuple[WarningDetail, ...]:
    """Return the warnings for one record, whose flags are one byte per feature."""
    warnings = [
        warning
        for index in compress(range(len(flags)), flags)
        for warning in _create_feature_warnings(
            features[index], training_ranges[index], flags[index]
        )
    ]
    if flags[0] & WarningFlag.BASE_RATE:
        warnings.append(_BASE_RATE_WARNING)
    return tuple(warnings)


def _create_feature_warnings(
    feature: Feature, training_range: Sequence[float], flags: int
) -> Iterator[WarningDetail]:
    name = feature.name

    def format_range(bounds: Sequence[float]) -> str:
        return f"{bounds[0]:g} to {bounds[1]:g} {feature.unit}".rstrip()

    if flags & CellFlag.AMBIGUOUS_UNIT and feature.doubt:
        yield WarningDetail(
            "ambiguous_unit",
            name,
            f"{name} states no unit and {feature.doubt.beside} came in another unit than its "
            f"usual one, so {name} was left out. Send it with its unit.",
        )
    if flags & CellFlag.UNSUPPORTED and feature.supported:
        yield WarningDetail(
            "unsupported_value",
            name,
            f"{name} is outside {format_range(feature.supported)}, which is beyond these data, so "
            "it was left out. The answer does not reflect it.",
        )
    if flags & CellFlag.OTHER_SCALE:
        yield WarningDetail(
            "other_scale", name, f"{name} was read on the scale of {format_range(feature.range)}."
        )
    if flags & WarningFlag.UNTRAINED:
        message = f"{name} was not used, because the training data had no values for it."
        yield WarningDetail("untrained_field", name, message)
    if flags & WarningFlag.CAUTION and feature.caution:
        yield WarningDetail("caution", name, feature.caution.note)
    if flags & WarningFlag.CLIPPED:
        yield WarningDetail(
            "outside_training_range",
            name,
            f"{name} is outside the training range of {format_range(training_range)}, so it was "
            "scored at its edge.",
        )
