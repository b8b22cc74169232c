"""Notices, progress bars, and the text form of models and metrics."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import click

lazy from logitserve.api import Model
lazy from logitserve.evaluation.calibration import describe_miscalibration

_PROGRESS_STEP_COUNT = 100_000
_MIN_RECALL = 0.5
_THRESHOLD_COLUMNS = {
    "threshold": "threshold",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "PPV": "positive_predictive_value",
    "NPV": "negative_predictive_value",
    "net benefit": "net_benefit",
}


def print_notice(message: str) -> None:
    """Print to standard error, which keeps standard output for results."""
    click.echo(message, err=True)


@contextmanager
def show_progress(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a callback that advances a progress bar by a fraction of the work.

    The bar appears on a terminal only, and at the first call, so that notices precede it.
    """
    hidden = not sys.stderr.isatty()
    bar = click.progressbar(
        length=_PROGRESS_STEP_COUNT, label=label, file=sys.stderr, hidden=hidden
    )
    is_started = False
    with ExitStack() as stack:

        def advance_bar(fraction: float) -> None:
            nonlocal is_started
            if not is_started:
                stack.enter_context(bar)
                is_started = True
            bar.update(round(fraction * _PROGRESS_STEP_COUNT))

        yield advance_bar
        if is_started:
            advance_bar(1)


def format_evaluation(name: str, metrics: Mapping[str, Any], class_name: str | None = None) -> str:
    """Format a result of `evaluate_model`, or one of a model's `evaluations`.

    `class_name` is the name of class 1.
    """
    rows = [
        (metric, f"{metrics[metric]:z.3f}  (95%: {low:z.3f} to {high:z.3f})")
        for metric, (low, high) in metrics["intervals"].items()
    ]
    rows.insert(1, ("baseline_error_rate", f"{metrics['baseline_error_rate']:.3f}"))
    counts = ", ".join(f"{count:.12g} {kind}" for kind, count in metrics["confusion"].items())
    threshold = f"{metrics['threshold']:g}"
    rows = [("n", str(metrics["n"])), ("threshold", threshold), *rows, ("confusion", counts)]
    if status := metrics.get("calibration_status"):
        rows.insert(-1, ("calibration_status", status))
    lines = [f"  {label:<23}{value}" for label, value in rows]
    if sentence := describe_miscalibration(metrics, class_name):
        lines.append(sentence)
    return "\n".join([f"{name}: {metrics['method']}", *lines])


def format_trained_model(model: Model) -> str:
    """Format the training settings, the coefficients and the evaluations."""
    class_names, lines = model.logistic_model.class_names, []
    if training := model.logistic_model.artifact.training:
        counts = ", ".join(
            f"{count} of class {name}"
            for name, count in zip(class_names, training.class_counts, strict=True)
        )
        settings = ", ".join(f"{name} {value:g}" for name, value in training.settings.items())
        lines.append(f"{model.name}: {counts}; {training.solver}, {training.encoding}, {settings}")
    lines.append(repr(model.summary()))
    evaluations = model.evaluations
    lines += (format_evaluation(name, item, class_names[1]) for name, item in evaluations.items())
    if metrics := evaluations.get("cross_validation"):
        lines += _format_threshold_advice(metrics, class_names)
    return "\n".join(lines)


def _format_threshold_advice(metrics: Mapping[str, Any], class_names: list[str]) -> list[str]:
    """Return the table of thresholds if most records of a class are misclassified, or no lines."""
    recalls = metrics["specificity"], metrics["sensitivity"]
    if None in recalls or min(recalls) >= _MIN_RECALL or not metrics["thresholds"]:
        return []
    lines = [
        f"At threshold {metrics['threshold']:g}, the model predicts only {min(recalls):.0%} of the "
        f"rows of class {class_names[recalls.index(min(recalls))]} correctly. Set another with "
        "--threshold:",
        "  " + "  ".join(f"{title:>11}" for title in _THRESHOLD_COLUMNS),
    ]
    for row in metrics["thresholds"]:
        if 0 in (row["sensitivity"], row["specificity"]):
            continue  # one class is never predicted correctly
        values = (row[key] for key in _THRESHOLD_COLUMNS.values())
        lines.append("  " + "  ".join(f"{value:>z11.3f}" for value in values))
    if len(lines) == 2:
        return ["No threshold from 0.05 to 0.95 predicts rows of both classes correctly."]
    return lines
