"""The declaration of a model. The attribute docstrings form docs/spec-reference.md."""

import tomllib
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, StringConstraints, ValidationError, model_validator

from logitserve.exceptions import InputValidationError
from logitserve.features.feature_spec import (
    MAX_MAGNITUDE,
    Band,
    Caution,
    Feature,
    FrozenModel,
    Interval,
    Level,
    Measurement,
    Named,
    OtherScale,
    Quantity,
    Unit,
    UnitAmbiguity,
    Variant,
    check_unique,
)
from logitserve.features.text import normalize_name

__all__ = [
    "DEFAULT_THRESHOLD",
    "MAX_MAGNITUDE",
    "About",
    "Band",
    "Caution",
    "EvaluationPlan",
    "Feature",
    "FrozenModel",
    "Holdout",
    "Interval",
    "Level",
    "Measurement",
    "ModelSpec",
    "Named",
    "OtherScale",
    "Outcome",
    "Quantity",
    "TableLayout",
    "TermPlan",
    "Unit",
    "UnitAmbiguity",
    "Variant",
    "Version",
    "read_spec",
]

DEFAULT_THRESHOLD = 0.5

Version = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{12}$")]


class Outcome(Named):
    """The target column, with class 0 and class 1."""

    classes: tuple[Level, Level]
    """Class 0, then class 1."""

    @model_validator(mode="after")
    def _validate_classes(self) -> Self:
        self.to_feature()
        return self

    def to_feature(self) -> Feature:
        return Feature(name=self.name, aliases=self.aliases, levels=self.classes)


class Holdout(FrozenModel):
    """The rows whose `column` equals `value` form a test set."""

    column: str
    """The name of a column of the training table."""
    value: str
    """The value that marks a test row."""


class EvaluationPlan(FrozenModel):
    """How training evaluates the model."""

    group_by: str = ""
    """A column that identifies subjects. The rows of one subject stay in one fold."""
    holdout: Holdout | None = None
    """A test set, on which a separate fit is evaluated."""
    short_exams: dict[str, tuple[str, ...]] = Field(default={})
    """Named subsets of the fields. Each is also evaluated with all other fields missing."""


class TableLayout(FrozenModel):
    """The training table. A file without a header may follow this layout."""

    columns: tuple[str, ...] = ()
    """All its column names, in order."""
    has_header: bool = True
    """Whether its first row held those names."""
    left_out: tuple[str, ...] = ()
    """The columns that are not fields. A record may hold them, and they are ignored."""


class TermPlan(FrozenModel):
    """The terms beyond each field's own."""

    automatic: bool = False
    """Training selects splines and interactions for the fields that declare no shape. `--target`
    sets this."""
    interactions: tuple[tuple[str, str], ...] = ()
    """Pairs of fields that interact."""


class About(FrozenModel):
    """The model's documentation, which the metadata and the page show."""

    title: str = ""
    """The heading of the page."""
    subjects: str = "cases"
    """The plural noun for the subjects, as in "4 in 10 horses"."""
    meaning: str = ""
    """What the predicted probability means."""
    intended_use: str = ""
    """What the model is for."""
    limits: tuple[str, ...] = ()
    """Its limitations, one per item."""
    data: str = ""
    """A description of the training data."""
    credit: str = ""
    """The authors and the source of the training data."""
    groups: tuple[str, ...] = ()
    """The sections of the form, in order."""
    example: dict[str, str | int | float] = Field(default={})
    """An example record."""


class ModelSpec(FrozenModel):
    """The contents of a spec file."""

    supersedes: tuple[Version, ...] = ()
    """Earlier versions of the model, newest first. A stored update of one stays in service until
    `update` rebuilds it."""
    threshold: Annotated[float, Field(ge=0, le=1, strict=True)] = DEFAULT_THRESHOLD
    """By default, class 1 is predicted if its probability is above this."""
    about: About = About.model_construct()
    """The model's documentation."""
    outcome: Outcome
    """The target column."""
    evaluation: EvaluationPlan = EvaluationPlan.model_construct()
    """How training evaluates the model."""
    table: TableLayout = TableLayout.model_construct()
    """The layout of the training table."""
    terms: TermPlan = TermPlan.model_construct()
    """The selection of splines and interactions."""
    fields: tuple[Feature, ...]
    """The inputs, in the order of a positional record."""

    @model_validator(mode="after")
    def _validate_names(self) -> Self:
        if not self.fields:
            raise ValueError("a spec requires at least one field")
        columns = (*self.fields, self.outcome.to_feature())
        keys = [
            key for column in columns for key in set(map(normalize_name, column.accepted_names))
        ]
        check_unique(keys, "name")
        referenced = {feature.doubt.beside for feature in self.fields if feature.doubt}
        referenced = referenced.union(*self.evaluation.short_exams.values())
        for name in referenced.union(*self.terms.interactions).difference(self.feature_names):
            raise ValueError(f"there is no field {name!r}")
        pairs = [" and ".join(sorted(pair)) for pair in self.terms.interactions]
        check_unique(pairs, "interaction")
        if any(first == second for first, second in self.terms.interactions):
            raise ValueError("an interaction requires two different fields")
        unused_names = {feature.name for feature in self.fields if feature.unused}
        for name in unused_names & set().union(*self.terms.interactions):
            raise ValueError(f"the unused field {name!r} cannot have an interaction")
        levels = {(feature.name, level.name) for feature in self.fields for level in feature.levels}
        for variant in (variant for feature in self.fields for variant in feature.variants):
            if (variant.field, variant.level) not in levels:
                raise ValueError(
                    f"there is no field {variant.field!r} with a level {variant.level!r}"
                )
        is_named_only = [feature.named_only for feature in self.fields]
        if is_named_only != sorted(is_named_only) or is_named_only[0]:
            raise ValueError("the named_only fields must follow all other fields")
        return self

    @property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.fields]

    @property
    def positional_names(self) -> list[str]:
        """The features of a positional record, which are the first of `feature_names`."""
        return [feature.name for feature in self.fields if not feature.named_only]

    @property
    def class_names(self) -> list[str]:
        return [level.name for level in self.outcome.classes]


def read_spec(path: Path) -> ModelSpec:
    """Read and validate a TOML spec file."""
    try:
        return ModelSpec.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputValidationError(f"{path.name} is not TOML in UTF-8: {error}") from None
    except ValidationError as error:
        raise InputValidationError.from_validation_error(error, path.name) from None
