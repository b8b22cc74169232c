"""The tutorials' pictures."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from logitserve.features.matrix import FloatArray
from logitserve.model.logistic import sigmoid

BLUE, ORANGE = "#17629b", "#d9771c"


def _save_figure(figure: Figure, path: Path) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.title.set_fontsize(10)
    figure.savefig(path, dpi=90, metadata={"Software": None})


def _plot_classes(
    axes: Axes, values: FloatArray, outcomes: FloatArray, names: tuple[str, str]
) -> None:
    for outcome, (color, marker) in enumerate([(ORANGE, "x"), (BLUE, "o")]):
        x, y = values[outcomes == outcome, :2].T
        axes.scatter(x, y, s=16, c=color, marker=marker, alpha=0.8, label=names[outcome])


def plot_sigmoids(path: Path) -> None:
    figure = Figure((8, 2.8), layout="constrained")
    titles = {5: "Close up, a slope", 60: "From afar, a step"}
    for axes, (limit, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        z = np.linspace(-limit, limit, 600)
        axes.plot(z, sigmoid(z), color=BLUE)
        axes.set(title=title, xlabel="z", ylabel="sigmoid(z)")
    _save_figure(figure, path)


def plot_boundaries(
    values: FloatArray, outcomes: FloatArray, weights: dict[str, FloatArray], path: Path
) -> None:
    figure = Figure((8, 6.4), layout="constrained")
    grid = figure.subplots(2, 2, sharex=True, sharey=True)
    for axes, (title, (w0, w1, w2)) in zip(grid.flat, weights.items(), strict=True):
        _plot_classes(axes, values, outcomes, ("class 0", "class 1"))
        axes.set(title=title, xlabel="x1", ylabel="x2", xlim=axes.get_xlim(), ylim=axes.get_ylim())
        x1, x2 = np.meshgrid(axes.get_xlim(), axes.get_ylim())
        axes.contour(x1, x2, w0 + w1 * x1 + w2 * x2, [0], colors="black", linewidths=1.2)
        axes.label_outer()
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    _save_figure(figure, path)


def plot_weights(histories: dict[str, FloatArray], path: Path) -> None:
    figure = Figure((8, 5.4), layout="constrained")
    grid = figure.subplots(3, len(histories), sharex="col")
    for column, (title, history) in zip(grid.T, histories.items(), strict=True):
        for axes, name, trace in zip(column, ("intercept", "w1", "w2"), history.T, strict=True):
            axes.plot(trace, color=BLUE, linewidth=0.6)
            axes.set_ylabel(name)
        column[0].set_title(title)
        column[-1].set_xlabel("updates")
    figure.align_ylabels()
    _save_figure(figure, path)


def plot_applicants(values: FloatArray, outcomes: FloatArray, path: Path) -> None:
    figure = Figure((8, 4.2), layout="constrained")
    axes = figure.subplots()
    _plot_classes(axes, values, outcomes, ("rejected", "admitted"))
    axes.set(xlabel="GRE score", ylabel="Grade point average")
    figure.legend(loc="outside lower center", ncols=2)
    _save_figure(figure, path)
