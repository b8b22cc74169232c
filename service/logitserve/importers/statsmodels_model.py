"""Import of the result of statsmodels' `Logit` or binomial `GLM`."""

import ast
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.discrete.discrete_model import L1BinaryResults, Logit
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM

from logitserve.exceptions import InputValidationError
from logitserve.features.matrix import FloatArray
from logitserve.importers.source_model import (
    SourceField,
    SourceModel,
    SourceRecord,
    create_unsupported_error,
)
from logitserve.model.artifact import TrainingInfo

_FORMULA_ADVICE = "a term must be a column or C(column); add it to the data as a column and refit"
_OUTCOME_LEVEL = re.compile(r"(.+?)\[(.*)\]")


def convert_result(result: Any) -> SourceModel:
    """Convert the result of `fit`, of a model with or without a formula."""
    model = _validate_result(result)
    parameters = np.asarray(result.params, np.float64)
    design = getattr(model.data, "model_spec", None) or getattr(model.data, "design_info", None)
    intercept, fields = _read_columns(model) if design is None else _read_formula(design)

    def predict(records: list[SourceRecord]) -> FloatArray:
        data = pd.DataFrame(records)
        if design is None:
            data = data.to_numpy(np.float64) @ np.vstack([field.loadings for field in fields])
            data += intercept
        return np.asarray(result.predict(data), np.float64)

    outcome_name, classes = _read_outcome(model.endog_names)
    return SourceModel(
        description=f"statsmodels' {type(model).__name__}",
        parameters=parameters,
        intercept_loadings=intercept,
        fields=tuple(fields),
        classes=classes,
        outcome_name=outcome_name,
        covariance=_read_covariance(result),
        training=_describe_training(result),
        predict=predict,
    )


def _validate_result(result: Any) -> Any:
    if type(result) in (Logit, GLM):
        raise InputValidationError(
            f"the {type(result).__name__} is not fitted; give the result of fit()", "not_fitted"
        )
    model = getattr(result, "model", result)
    if type(model) not in (Logit, GLM):
        raise create_unsupported_error(type(model).__name__, "give a Logit or a binomial GLM")
    if type(model) is GLM:
        family, link = type(model.family), type(model.family.link)
        if family is not families.Binomial or link.__name__.lower() != "logit":
            name = f"GLM with the family {family.__name__} and the link {link.__name__}"
            raise create_unsupported_error(name, "they must be Binomial and Logit")
    for name in "offset", "exposure":
        if (values := getattr(model, name, None)) is not None and np.any(values):
            raise create_unsupported_error(f"a model with an {name}", "refit without it")
    return model


def _read_columns(model: Any) -> tuple[FloatArray, list[SourceField]]:
    """Return the loadings of the intercept, and a number for each column that is not constant."""
    is_constant = (np.ptp(model.exog, axis=0) == 0) & (model.exog[0] != 0)
    identity = np.eye(len(is_constant))
    fields = [
        SourceField(str(name), identity[[index]], typical_value=float(model.exog[0, index]))
        for index, name in enumerate(model.exog_names)
        if not is_constant[index]
    ]
    return np.where(is_constant, model.exog[0], 0.0), fields


def _read_formula(design: Any) -> tuple[FloatArray, list[SourceField]]:
    """Return the loadings of the intercept and the fields of patsy's `DesignInfo`."""
    if not hasattr(design, "term_codings"):
        raise create_unsupported_error("a formulaic formula", "fit with the patsy engine")
    identity = np.eye(len(design.column_names))
    intercept = np.zeros(len(identity))
    fields: dict[str, SourceField] = {}
    for term, subterms in design.term_codings.items():
        loadings = identity[design.term_slices[term]]
        if not term.factors:
            intercept = loadings[0]
            continue
        factor, *other_factors = term.factors
        info, name = design.factor_infos[factor], _find_column_name(factor.name())
        if other_factors or name is None or name in fields or (info.num_columns or 1) > 1:
            raise create_unsupported_error(f"the term {term.name()}", _FORMULA_ADVICE)
        fields[name] = field = SourceField(name, loadings)
        if info.type == "categorical":
            contrasts = subterms[0].contrast_matrices[factor].matrix
            fields[name] = replace(field, loadings=contrasts @ loadings, levels=info.categories)
    return intercept, list(fields.values())


def _find_column_name(code: str) -> str | None:
    """Return the column in `x`, `Q("x")` or `C(x, ...)`, or None for any other expression."""
    match ast.parse(code, mode="eval").body:
        case ast.Name(name) | ast.Call(ast.Name("Q"), [ast.Constant(str(name))]):
            return name
        case ast.Call(ast.Name("C"), [column, *_]):
            return _find_column_name(ast.unparse(column))
    return None


def _read_outcome(names: str | list[str]) -> tuple[str | None, tuple[Any, ...]]:
    if isinstance(names, str):
        with suppress(SyntaxError):
            return _find_column_name(names), (0, 1)
        return names, (0, 1)
    if len(names) != 2:
        name = f"an outcome with {len(names)} classes ({', '.join(names)})"
        raise create_unsupported_error(name, "the outcome must have two")
    # A GLM predicts the first of its two outcome columns.
    success, failure = map(_OUTCOME_LEVEL.fullmatch, names)
    if success and failure:
        return _find_column_name(success[1]), (failure[2], success[2])
    return None, (0, 1)


def _describe_training(result: Any) -> TrainingInfo | None:
    """Describe an unpenalized fit, whose `penalty` of 0 enables p-values. Otherwise return None."""
    unwrapped = getattr(result, "_results", result)
    is_penalized = isinstance(unwrapped, L1BinaryResults) or hasattr(unwrapped, "regularized")
    if is_penalized or _read_covariance(result) is None:
        return None
    model = result.model
    trial_counts = np.ones(len(model.endog))
    for name in "freq_weights", "n_trials":
        trial_counts *= getattr(model, name, 1)
    positive_count = round(float(trial_counts @ model.endog))
    return TrainingInfo(
        class_counts=(round(float(trial_counts.sum())) - positive_count, positive_count),
        solver="statsmodels",
        encoding="centred",
        settings={"penalty": 0.0},
    )


def _read_covariance(result: Any) -> FloatArray | None:
    """Return the covariance of the parameters. A regularized fit may have none."""
    with suppress(AttributeError, ValueError):
        covariance = np.asarray(result.cov_params(), np.float64)
        if np.isfinite(covariance).all():
            return covariance
    return None
