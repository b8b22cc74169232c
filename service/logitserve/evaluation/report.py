"""An assessment as one HTML page that needs no script and no other file."""

import math
from functools import partial

import numpy as np
lazy import jinja2

from logitserve.evaluation.assessment import Assessment
from logitserve.evaluation.axes import Axis
from logitserve.evaluation.calibration import describe_miscalibration
from logitserve.evaluation.roc import compute_roc_curve
from logitserve.evaluation.shapes import Shape, compute_shapes
from logitserve.model.summary import summarize_model

# The ticks of the odds ratio axis. The narrow axis is used if every ratio is well inside it.
_NARROW_TICKS = (0.2, 0.5, 1, 2, 5)
_WIDE_TICKS = (0.01, 0.1, 1, 10, 100)
_MAX_NARROW_ESTIMATE = math.log(4)
_MAX_SHAPE_COUNT = 60


def render_report(assessment: Assessment, data_name: str) -> str:
    """Return the HTML page for `assessment`. `data_name` names the evaluated table."""
    model, evaluation = assessment.model, assessment.evaluation
    summary = summarize_model(model)
    coefficients = summary.listed_coefficients[1:]
    shapes, interactions = compute_shapes(model)
    largest_shapes = sorted(shapes, key=_compute_max_effect, reverse=True)[:_MAX_SHAPE_COUNT]
    is_narrow = all(abs(item.estimate) < _MAX_NARROW_ESTIMATE for item in coefficients)
    ticks = _NARROW_TICKS if is_narrow else _WIDE_TICKS
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("logitserve.evaluation"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals["Axis"] = Axis
    environment.filters |= {
        "format_value": _format_value,
        "format_number": format,
        "format_ratio": _format_ratio,
        "format_position": partial(_format_position, max_ratio=ticks[-1]),
    }
    return environment.get_template("report.html").render(
        model=model,
        evaluation=evaluation,
        unlabelled_count=assessment.unlabelled_count,
        miscalibration=describe_miscalibration(evaluation.model_dump(), model.class_names[1]),
        data_name=data_name,
        roc_points=compute_roc_curve(assessment.log_odds, assessment.outcomes),
        calibration_points=[(item.predicted, item.observed) for item in evaluation.calibration],
        coefficients=coefficients,
        units={feature.name: feature.unit for feature in model.spec.fields},
        ticks=ticks,
        notes=summary.notes,
        shapes=largest_shapes,
        shape_count=len(shapes),
        shape_limit=1.25 * max(map(_compute_max_effect, largest_shapes), default=0) or 1,
        interactions=interactions,
    )


def _compute_max_effect(shape: Shape) -> float:
    return float(np.abs(np.append(shape.curve[0], shape.points[0])).max(initial=0))


def _format_value(value: float | str, digit_count: int = 6) -> str:
    if isinstance(value, str):
        return value
    return (
        f"{value:.0f}"
        if 100 <= abs(value) < 1e7 and digit_count < 6
        else f"{value:.{digit_count}g}"
    )


def _format_position(ratio: float, max_ratio: float) -> str:
    """Return the percentage along a log axis from `1 / max_ratio` to `max_ratio`, clipped."""
    clipped = min(max(ratio, 1 / max_ratio), max_ratio)
    return f"{50 + 44 * math.log(clipped, max_ratio):.1f}%"


def _format_ratio(ratio: float) -> str:
    if not 1e-6 < ratio < 1e6:
        return "over 1e6" if ratio > 1 else "under 1e-6"
    if abs(ratio - 1) < 0.001:  # one unit of a feature with a wide range, such as income
        return f"{ratio:.6f}"
    return f"{ratio:.3f}" if 0.01 <= ratio < 100 else f"{ratio:.3g}"
