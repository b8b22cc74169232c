"""A model's coefficients and odds ratios, in the units of its features."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logitserve.features.matrix import FloatArray
from logitserve.model.logistic import LogisticModel
from logitserve.model.terms import LevelTerm, LinearTerm, RampTerm, Term

Z_95 = 1.959963984540054

_MAX_LOG_ODDS = 700


@dataclass(frozen=True)
class Coefficient:
    """The intercept or one weight, as it applies to a complete record.

    `estimate` is the log-odds of class 1 per unit of the field. The interval is 95%.
    """

    name: str
    field: str | None
    estimate: float
    standard_error: float | None
    odds_ratio: float
    odds_ratio_interval: tuple[float, float] | None


def compute_coefficients(model: LogisticModel) -> list[Coefficient]:
    """Return the intercept, then the coefficient of each term without its centering and scale."""
    terms, features = model.parameters.terms, model.spec.fields
    names = ["intercept", *(term.get_name(features) for term in terms)]
    fields = [None, *(features[term.feature].name for term in terms)]
    return _estimate_contrasts(model, names, fields, _build_unscaling_matrix(terms))


def _build_unscaling_matrix(terms: Sequence[Term]) -> FloatArray:
    """Return the matrix that maps the intercept and the weights to the coefficients."""
    matrix = np.diag([1.0, *(1 / term.scale for term in terms)])
    matrix[0, 1:] = [-term.center / term.scale for term in terms]
    return matrix


def _estimate_contrasts(
    model: LogisticModel, names: Sequence[str], fields: Sequence[str | None], contrasts: FloatArray
) -> list[Coefficient]:
    """Return a coefficient for each row of `contrasts`, of shape (names, 1 + terms)."""
    parameters = model.parameters
    estimates = contrasts @ np.append(parameters.intercept, parameters.weights)
    standard_errors = [None] * len(estimates)
    if parameters.weight_covariance is not None:
        # Most contrasts have one weight, and a product with the matrix costs the cube of its size.
        covariance = parameters.weight_covariance
        variances = np.einsum("ij,ij,j->i", contrasts, contrasts, covariance.diagonal())
        is_dense = (contrasts != 0).sum(axis=1) > 1
        variances[is_dense] = np.vecdot(contrasts[is_dense] @ covariance, contrasts[is_dense])
        standard_errors = np.sqrt(np.abs(variances)).tolist()
    return list(
        map(_create_coefficient, names, fields, estimates.tolist(), standard_errors, strict=True)
    )


def _create_coefficient(
    name: str, field: str | None, estimate: float, standard_error: float | None
) -> Coefficient:
    interval = None
    if standard_error:
        margin = Z_95 * standard_error
        interval = _to_odds_ratio(estimate - margin), _to_odds_ratio(estimate + margin)
    return Coefficient(name, field, estimate, standard_error, _to_odds_ratio(estimate), interval)


def _to_odds_ratio(log_odds: float) -> float:
    return math.exp(min(log_odds, _MAX_LOG_ODDS))


def group_terms(terms: Sequence[Term]) -> dict[tuple[int, ...], list[int]]:
    """Return the indices of `terms`, by the sorted indices of the features that they read."""
    groups: dict[tuple[int, ...], list[int]] = {}
    for index, term in enumerate(terms):
        groups.setdefault(tuple(sorted(term.get_features())), []).append(index)
    return groups


@dataclass(frozen=True, repr=False)
class ModelSummary:
    """A table of coefficients, which prints as text and renders as HTML in a notebook.

    Attributes:
        coefficients: The intercept, then one for each term.
        listed_coefficients: Those in the table. The terms of a spline, its linear term included,
            and of an interaction have no meaning one at a time, and are omitted. Each level of a
            category is compared with its reference level, at which the intercept applies.
        p_values: The two-sided Wald p-values of `listed_coefficients`, by name. Only an
            unpenalized fit has them.
        notes: Sentences that name the splines and the interactions.
    """

    title: str
    coefficients: list[Coefficient]
    listed_coefficients: list[Coefficient]
    p_values: dict[str, float]
    notes: list[str]

    def __repr__(self) -> str:
        rows = self._format_rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = (
            "  ".join(
                [name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:], strict=True)]
            ).rstrip()
            for name, *numbers in rows
        )
        return "\n".join([self.title, *lines, *self.notes])

    def _repr_html_(self) -> str:
        header, *rows = self._format_rows()
        head = "".join(f"<th>{cell}</th>" for cell in header)
        body = "".join(
            f"<tr>{''.join(f'<td>{html.escape(cell)}</td>' for cell in row)}</tr>" for row in rows
        )
        return (
            f"<table><caption>{html.escape(self.title)}</caption>"
            f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
        ) + "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)

    def _format_rows(self) -> list[tuple[str, ...]]:
        header = ("term", "coefficient", "standard error", "odds ratio", "95% interval")
        rows = [
            (
                item.name,
                f"{item.estimate:.6g}",
                f"{item.standard_error:.6g}" if item.standard_error else "",
                f"{item.odds_ratio:.4g}",
                " to ".join(f"{bound:.4g}" for bound in item.odds_ratio_interval or ()),
            )
            for item in self.listed_coefficients
        ]
        if not self.p_values:
            return [header, *rows]
        p_values = (self.p_values.get(item.name) for item in self.listed_coefficients)
        cells = ("" if value is None else _format_p_value(value) for value in p_values)
        return [
            (*header, "p-value"),
            *((*row, cell) for row, cell in zip(rows, cells, strict=True)),
        ]


def _format_p_value(value: float) -> str:
    return f"{value:.4f}" if value >= 0.0001 else "<0.0001"


def summarize_model(model: LogisticModel) -> ModelSummary:
    """Return the summary of `model`."""
    outcome = f"{model.spec.outcome.name} = {model.class_names[1]}"
    terms, coefficients = model.parameters.terms, compute_coefficients(model)
    splines, pairs, omitted = [], [], set[int]()
    for features, indices in group_terms(terms).items():
        name = " × ".join(model.spec.fields[i].name for i in features)
        if len(features) > 1:
            pairs.append(name)
            omitted.update(indices)
        elif any(isinstance(terms[index], RampTerm) for index in indices):
            splines.append(name)
            omitted.update(i for i in indices if isinstance(terms[i], LinearTerm | RampTerm))
    listed = _list_coefficients(model, omitted)
    notes = []
    if splines:
        notes.append(f"Splines, which have no single odds ratio: {', '.join(splines)}.")
    if pairs:
        notes.append(f"Interactions, which add to their fields' own effects: {', '.join(pairs)}.")
    title = f"{model.name}: log-odds of {outcome}"
    return ModelSummary(title, coefficients, listed, _compute_p_values(model, listed), notes)


def _list_coefficients(model: LogisticModel, omitted: set[int]) -> list[Coefficient]:
    """Return the coefficients without the terms `omitted`, and with levels as contrasts."""
    terms, features = model.parameters.terms, model.spec.fields
    matrix = _build_unscaling_matrix(terms)
    level_terms: dict[int, list[int]] = {}
    for index, term in enumerate(terms):
        if isinstance(term, LevelTerm):
            level_terms.setdefault(term.feature, []).append(index)
    rows: list[tuple[str, str | None, FloatArray]] = [("intercept", None, matrix[0])]
    for index, term in enumerate(terms):
        feature = features[term.feature]
        if not isinstance(term, LevelTerm):
            if index not in omitted:
                rows.append((term.get_name(features), feature.name, matrix[1 + index]))
        elif indices := level_terms.pop(term.feature, None):
            levels = np.arange(len(feature.levels), dtype=np.float64)
            coding = np.column_stack([terms[i].transform(levels) for i in indices])
            reference, *others = _order_levels(model, term.feature, coding)
            effects = coding @ matrix[np.add(indices, 1)]
            matrix[0] += effects[reference]
            for level in others:
                name = f"{feature.levels[level].name} vs {feature.levels[reference].name}"
                contrast = effects[level] - effects[reference]
                rows.append((f"{feature.name}: {name}", feature.name, contrast))
    names, fields, contrasts = zip(*rows, strict=True)
    return _estimate_contrasts(model, names, fields, np.array(contrasts))


def _order_levels(model: LogisticModel, feature_index: int, coding: FloatArray) -> list[int]:
    """Return the reference level, then the other levels that occurred in training.

    The reference is the spec's, else the first level without a term, else the first level.
    `coding` has shape (levels, terms of the feature).
    """
    feature, profile = model.spec.fields[feature_index], model.artifact.profile
    counts = profile[feature_index].counts if profile else ()
    levels = [level for level, count in enumerate(counts) if count] or list(range(len(coding)))
    if isinstance(feature.reference, str):
        reference = feature.get_level_index(feature.reference)
    else:
        reference = next((level for level in levels if not coding[level].any()), levels[0])
    return [reference, *(level for level in levels if level != reference)]


def _compute_p_values(model: LogisticModel, coefficients: list[Coefficient]) -> dict[str, float]:
    training = model.artifact.training
    # An update has its base model as a prior, so it is penalized.
    if not training or training.update or training.settings.get("penalty") != 0:
        return {}
    return {
        item.name: math.erfc(abs(item.estimate) / item.standard_error / math.sqrt(2))
        for item in coefficients
        if item.standard_error
    }
