"""One bar for each comparison: logitserve's speed as a multiple of the fastest peer's."""

from pathlib import Path

from matplotlib.figure import Figure

from .report import TITLES

AHEAD_COLOR, BEHIND_COLOR = "#17629b", "#d9771c"


def draw_chart(ratios: dict[str, float], path: Path) -> None:
    bars = {TITLES[name].replace("`", ""): ratio for name, ratio in ratios.items()}
    figure = Figure((8, 1 + 0.25 * len(bars)), layout="constrained")
    axes = figure.subplots()
    # On a log scale from 1, half as fast is as long a bar as twice as fast.
    container = axes.barh(
        list(bars),
        [ratio - 1 for ratio in bars.values()],
        left=1,
        color=[AHEAD_COLOR if ratio >= 1 else BEHIND_COLOR for ratio in bars.values()],
    )
    axes.bar_label(container, [f"{ratio:.2f}×" for ratio in bars.values()], padding=3, fontsize=9)
    axes.set_xscale("log", base=2)
    axes.set_xlim(min(0.9, min(bars.values()) / 1.5), max(2, *bars.values()) * 1.5)
    axes.set_ylim(len(bars) - 0.4, -0.6)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_xlabel("logitserve's speed, as a multiple of the fastest peer's")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.tick_params(axis="y", length=0, labelsize=9)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(path, dpi=100, metadata={"Software": None})
