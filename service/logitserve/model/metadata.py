"""The description of a model and of its evaluations, as the `/models` routes return them."""

from typing import Literal, TypedDict, cast

from logitserve.features.spec import (
    MAX_MAGNITUDE,
    Caution,
    Feature,
    Level,
    Measurement,
    OtherScale,
    Unit,
    UnitAmbiguity,
    Variant,
)
from logitserve.model.artifact import IMPORT_EVALUATION, Evaluation, UpdateInfo
from logitserve.model.logistic import LogisticModel
from logitserve.model.summary import Coefficient, compute_coefficients


class FeatureDescription(TypedDict):
    """One field: the keys of its spec, and what training found.

    `range` holds the possible values of a number, and values outside `training_range` are clipped.
    Each is null for a category, and for a number without bounds.
    """

    name: str
    type: Literal["number", "category"]
    label: str
    aliases: tuple[str, ...]
    group: str
    procedure: str
    unused: bool
    carries_weight: bool
    effect: Literal["lowers", "raises"] | None
    missing: tuple[str, ...]
    named_only: bool
    missing_indicator: bool
    required: bool
    other_level: str | None
    exact_levels: bool
    accepts_booleans: bool
    reference: float | str | None
    deviation: Literal["lowers", "raises"] | None
    caution: Caution | None

    unit: str
    unit_aliases: tuple[str, ...]
    other_units: tuple[Unit, ...]
    range: tuple[float, float] | None
    training_range: tuple[float, float] | None
    normal: tuple[float, float] | None
    supported: tuple[float, float] | None
    distance_from: float | None
    spline: bool
    knots: tuple[float, ...]
    flat: tuple[float, float] | None
    variants: tuple[Variant, ...]
    boolean: bool
    censored: bool
    sentinels: tuple[float, ...]
    doubt: UnitAmbiguity | None
    other_scale: OtherScale | None

    levels: tuple[Level, ...]
    graded: bool
    word_aliases: tuple[str, ...]
    loose_aliases: tuple[str, ...]
    measurement: Measurement | None
    unknown_level: Literal["error", "missing"]
    blank: str | None


class UpdateDescription(TypedDict):
    """The update of version `base_version` from `cases` labelled cases."""

    base_version: str
    source: str
    date: str
    cases: int


class TrainingDescription(TypedDict):
    """How a model was fitted. The counts, solver and encoding are null if they are unknown."""

    data: str
    credit: str
    rows: int | None
    class_counts: tuple[int, int] | None
    solver: str | None
    encoding: str | None
    settings: dict[str, float | int | bool]
    update: UpdateDescription | None


class ModelDescription(TypedDict):
    """A model's documentation and parameters.

    `fields` has the order of positional rows. `additional_fields` are accepted only by name.
    """

    name: str
    version: str
    outcome: str
    classes: list[str]
    threshold: float
    title: str
    subjects: str
    meaning: str
    intended_use: str
    limits: tuple[str, ...]
    groups: tuple[str, ...]
    example: dict[str, str | int | float]
    fields: list[FeatureDescription]
    additional_fields: list[FeatureDescription]
    interactions: list[tuple[str, str]]
    coefficients: list[Coefficient]
    training: TrainingDescription


class ModelMetrics(TypedDict):
    """A model's evaluations.

    `error_rate` is from the evaluation that `error_rate_evaluation` names: `cross_validation`, or
    `import_data`, which may be optimistic. `baseline_error_rate` is that of always predicting the
    larger class. All three are null for a model that has neither evaluation.
    """

    model: str
    version: str
    error_rate: float | None
    baseline_error_rate: float | None
    error_rate_evaluation: str | None
    evaluations: dict[str, Evaluation]


def describe_model(model: LogisticModel) -> ModelDescription:
    """Return the classes, features, coefficients and provenance of `model`."""
    about = model.spec.about
    term_features = {index for term in model.parameters.terms for index in term.get_features()}
    fields = [
        _describe_feature(model, index, has_terms=index in term_features)
        for index in range(len(model.feature_names))
    ]
    positional_count = len(model.spec.positional_names)
    return ModelDescription(
        name=model.name,
        version=model.version,
        outcome=model.spec.outcome.name,
        classes=model.class_names,
        threshold=model.threshold,
        title=about.title or model.name,
        subjects=about.subjects,
        meaning=about.meaning,
        intended_use=about.intended_use,
        limits=about.limits,
        groups=about.groups,
        example=about.example,
        fields=fields[:positional_count],
        additional_fields=fields[positional_count:],
        interactions=[
            (model.feature_names[pair.left], model.feature_names[pair.right])
            for pair in model.segment_table.pairs
        ],
        coefficients=compute_coefficients(model),
        training=_describe_training(model),
    )


def describe_metrics(model: LogisticModel) -> ModelMetrics:
    """Return the evaluations that are stored with `model`."""
    evaluations = model.artifact.evaluations
    name = next(
        (key for key in ("cross_validation", IMPORT_EVALUATION) if key in evaluations), None
    )
    return ModelMetrics(
        model=model.name,
        version=model.version,
        error_rate=evaluations[name].error_rate if name else None,
        baseline_error_rate=evaluations[name].baseline_error_rate if name else None,
        error_rate_evaluation=name,
        evaluations=evaluations,
    )


def _describe_feature(model: LogisticModel, index: int, has_terms: bool) -> FeatureDescription:
    feature = model.spec.fields[index]
    is_number = not feature.levels
    is_bounded = feature.range != (-MAX_MAGNITUDE, MAX_MAGNITUDE)
    low, high = model.parameters.ranges[index].tolist()
    description = {key: getattr(feature, key) for key in Feature.model_fields} | {
        "type": "number" if is_number else "category",
        "label": feature.label or feature.name,
        "range": feature.range if is_number and is_bounded else None,
        "training_range": (low, high) if is_number and has_terms and high < MAX_MAGNITUDE else None,
        "carries_weight": bool(model.weighted_mask[index]),
    }
    return cast("FeatureDescription", description)


def _describe_training(model: LogisticModel) -> TrainingDescription:
    about, training = model.spec.about, model.artifact.training
    return TrainingDescription(
        data=about.data,
        credit=about.credit,
        rows=sum(training.class_counts) if training else None,
        class_counts=training.class_counts if training else None,
        solver=training.solver if training else None,
        encoding=training.encoding if training else None,
        settings=training.settings if training else {},
        update=_describe_update(training.update) if training and training.update else None,
    )


def _describe_update(update: UpdateInfo) -> UpdateDescription:
    return UpdateDescription(
        base_version=update.base_version,
        source=update.source,
        date=update.date,
        cases=len(update.case_checksums),
    )
