"""Linear axes for the report's charts."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    """Maps the values from `low` to `high` to the SVG coordinates from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def to_coordinate(self, value: float) -> float:
        """Return the coordinate of `value`, clipped to the axis."""
        fraction = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return round(float(self.start + min(max(fraction, 0), 1) * (self.end - self.start)), 1)

    def list_ticks(self) -> list[float]:
        """Return at most 6 multiples of 1, 2 or 5 times a power of 10."""
        min_step = (self.high - self.low) / 5
        if min_step < 1e-300:
            return [self.low]
        power = 10.0 ** math.floor(math.log10(min_step))
        step = next((power * n for n in (1, 2, 5) if power * n >= min_step), power * 10)
        first, last = math.ceil(self.low / step), math.floor(self.high / step)
        return [multiple * step for multiple in range(first, last + 1)]
