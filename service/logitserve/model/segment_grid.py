"""The division of a feature's domain into segments, within which its terms are linear.

A category has one segment per level. A number has one between each two knots, and one per
sentinel. Lines are obtained by evaluating terms, so no term's formula is repeated here.
"""

from collections.abc import Callable, Collection, Sequence
from itertools import pairwise

import numpy as np

from logitserve.features.matrix import FloatArray
from logitserve.features.spec import Feature


class SegmentGrid:
    """The segments of the feature at `index`, with two sample points in each.

    Attributes:
        knots: The sorted boundaries between a number's segments, or None for a category.
        sentinels: The segment of each sentinel.
        size: The number of segments.
        samples: Shape (2, segments).
    """

    def __init__(
        self,
        feature: Feature,
        index: int,
        knots: Collection[float],
        bounds: Sequence[float],
        sentinels: Sequence[float],
    ) -> None:
        self.index = index
        self.low, self.high = bounds
        self.knots: list[float] | None = None
        if feature.levels:
            samples = [(float(level),) * 2 for level in range(len(feature.levels))]
        else:
            self.knots = sorted(knot for knot in knots if self.low < knot < self.high)
            samples = list(map(_choose_samples, pairwise([self.low, *self.knots, self.high])))
        self.sentinels = {value: segment for segment, value in enumerate(sentinels, len(samples))}
        samples += [(value, value) for value in sentinels]
        self.size = len(samples)
        self.samples = np.array([*zip(*samples, strict=True)])


def fit_lines(samples: FloatArray, sampled: FloatArray) -> FloatArray:
    """Return the offsets and slopes of the lines that have the values `sampled` at `samples`.

    `samples` has shape (2, segments). `sampled` and the result have shape (..., 2, segments).
    """
    widths = samples[1] - samples[0]
    slopes = (sampled[..., 1, :] - sampled[..., 0, :]) / np.where(widths == 0, np.inf, widths)
    return np.stack([sampled[..., 0, :] - slopes * samples[0], slopes], axis=-2)


def fit_surfaces(
    left: SegmentGrid, right: SegmentGrid, function: Callable[[FloatArray], FloatArray]
) -> FloatArray:
    """Return the coefficients of 1, x, y and x * y in each cell of two grids.

    Args:
        left, right: The grids of x and of y.
        function: Takes values of shape (records, features), and is bilinear within each cell.

    Returns:
        Shape (4, left segments * right segments).
    """
    points = np.zeros((left.samples.size * right.samples.size, max(left.index, right.index) + 1))
    points[:, left.index] = np.repeat(left.samples, right.samples.size)
    points[:, right.index] = np.tile(right.samples.ravel(), left.samples.size)
    along_y = fit_lines(right.samples, function(points).reshape(2, left.size, 2, right.size))
    along_both = fit_lines(left.samples, along_y.transpose(2, 3, 0, 1))
    return along_both.transpose(0, 2, 3, 1).reshape(4, -1)


def _choose_samples(segment: tuple[float, float]) -> tuple[float, float]:
    """Return the point nearest to 0, where the offset is most precise, and the farthest end."""
    low, high = segment
    nearest = min(max(0.0, low), high)
    return nearest, high if high - nearest >= nearest - low else low
