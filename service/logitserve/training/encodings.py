"""The encodings, which turn a spec's features into terms."""

from abc import ABC, abstractmethod
from typing import ClassVar, override

import numpy as np

from logitserve.features.matrix import FloatArray
from logitserve.features.number_formats import parse_number
from logitserve.features.spec import MAX_MAGNITUDE, Feature, Level, ModelSpec, TermPlan
from logitserve.model.terms import CodeTerm, LinearTerm, Term
from logitserve.training.newton_solvers import CenteredNewtonSolver, NewtonSolver, RawNewtonSolver
from logitserve.training.ranges import compute_ranges
from logitserve.training.term_selection import select_centered_terms

_RAW_ENCODING_LIMIT = (
    "This model has the tutorials' raw encoding: it takes a missing value for a real 0, so its "
    "answers for incomplete rows are poor."
)


class Encoding(ABC):
    """Chooses a model's terms. Every `values` has shape (records, features), with NaN for missing.

    Attributes:
        newton_solver_type: The variant of Newton's method that suits the terms.
    """

    newton_solver_type: ClassVar[type[NewtonSolver]]

    def adapt_spec(self, spec: ModelSpec) -> ModelSpec:
        """Return the spec with which the records are parsed, and which the model stores."""
        return spec

    @abstractmethod
    def select_terms(
        self, spec: ModelSpec, values: FloatArray, is_penalized: bool
    ) -> tuple[Term, ...]:
        """Return the terms. They may be collinear only if `is_penalized`."""

    @abstractmethod
    def compute_ranges(self, spec: ModelSpec, values: FloatArray, is_robust: bool) -> FloatArray:
        """Return the bounds to which scoring clips each feature, with shape (features, 2).

        With `is_robust`, they may exclude extreme outliers.
        """


class CenteredEncoding(Encoding):
    """Standardized numbers and centered indicators, so that a missing feature adds nothing."""

    newton_solver_type = CenteredNewtonSolver

    @override
    def select_terms(
        self, spec: ModelSpec, values: FloatArray, is_penalized: bool
    ) -> tuple[Term, ...]:
        return select_centered_terms(spec, values, is_penalized)

    @override
    def compute_ranges(self, spec: ModelSpec, values: FloatArray, is_robust: bool) -> FloatArray:
        return compute_ranges(spec.fields, values, is_robust)


class RawEncoding(Encoding):
    """The tutorials' inputs: codes and numbers as they were written, with 0 for missing."""

    newton_solver_type = RawNewtonSolver

    @override
    def adapt_spec(self, spec: ModelSpec) -> ModelSpec:
        """Remove the cleaning rules and sign constraints. Words and units are still parsed."""
        about = spec.about.model_copy(update={"limits": (_RAW_ENCODING_LIMIT, *spec.about.limits)})
        features = tuple(map(_create_raw_feature, spec.fields))
        return spec.model_copy(
            update={"about": about, "fields": features, "supersedes": (), "terms": TermPlan()}
        )

    @override
    def select_terms(
        self, spec: ModelSpec, values: FloatArray, is_penalized: bool
    ) -> tuple[Term, ...]:
        return tuple(
            CodeTerm(feature=index, codes=_get_level_codes(feature))
            if feature.levels
            else LinearTerm(feature=index)
            for index, feature in enumerate(spec.fields)
            # A textbook solver would leave an absent feature its initial weight of 1.
            if not np.isnan(values[:, index]).all()
        )

    @override
    def compute_ranges(self, spec: ModelSpec, values: FloatArray, is_robust: bool) -> FloatArray:
        ranges = [
            (0, len(feature.levels) - 1) if feature.levels else (-MAX_MAGNITUDE, MAX_MAGNITUDE)
            for feature in spec.fields
        ]
        return np.array(ranges, np.float64)


ENCODINGS: dict[str, Encoding] = {"centred": CenteredEncoding(), "raw": RawEncoding()}


def _create_raw_feature(feature: Feature) -> Feature:
    raw_units = [unit for unit in feature.other_units if unit.kept_raw]
    raw_bounds = [unit.from_base_unit(bound) for unit in raw_units for bound in feature.range]
    raw_spellings = tuple(name for unit in raw_units for name in unit.spellings)
    bounds = [*feature.range, *raw_bounds]
    changes = {
        **dict.fromkeys(["effect", "supported", "distance_from", "doubt", "flat", "deviation"]),
        "unused": False,
        **dict.fromkeys(["sentinels", "knots", "variants"], ()),
        "spline": False,
        "missing_indicator": False,
        "range": (min(bounds), max(bounds)),
        "other_units": tuple(unit for unit in feature.other_units if not unit.kept_raw),
        "unit_aliases": feature.unit_aliases + raw_spellings,
        "levels": tuple(part for level in feature.levels for part in _split_by_code(level)),
    }
    return feature.model_copy(update=changes)


def _split_by_code(level: Level) -> list[Level]:
    others = [Level(name=f"{level.name}_{code}", codes=(code,)) for code in level.codes[1:]]
    return [level.model_copy(update={"codes": level.codes[:1]}), *others]


def _get_level_codes(feature: Feature) -> tuple[float, ...]:
    """Return each level's code, else its name if that is a number, else its 1-based position."""
    codes = [
        level.codes[0] if level.codes else parse_number(level.name) for level in feature.levels
    ]
    return tuple(float(index if code is None else code) for index, code in enumerate(codes, 1))
