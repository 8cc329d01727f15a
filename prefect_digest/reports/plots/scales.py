"""The axis of a chart's values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

WESTERN = {10**12: "T", 10**9: "B", 10**6: "M", 10**3: "k"}
CHINESE = {10**12: "万亿", 10**8: "亿", 10**4: "万"}
_STEPS = 5


@dataclass(frozen=True)
class Scale:
    ticks: list[Decimal]

    @classmethod
    def over(cls, values: Sequence[float], *, from_zero: bool) -> "Scale":
        """Round ticks. Unless `from_zero`, it may leave zero out where all values are far from it."""
        low, high = min(values, default=0), max(values, default=0)
        if from_zero or not 1e-9 < (high - low) / (max(abs(low), abs(high)) or 1) < 0.3:
            low, high = min(low, 0), max(high, 0)
        start, end = Decimal(repr(low)), Decimal(repr(high if high > low else 1))
        least = (end - start) / _STEPS
        if all(float(value).is_integer() for value in values):
            least = max(least, Decimal(1))
        steps = (Decimal(digit).scaleb(least.adjusted()) for digit in (1, 2, 5, 10))
        step = next(step for step in steps if step >= least)
        return cls([step * n for n in range(math.floor(start / step), math.ceil(end / step) + 1)])

    def place(self, value: float | Decimal, start: float, end: float) -> float:
        low, high = self.ticks[0], self.ticks[-1]
        return start + (end - start) * float((Decimal(value) - low) / (high - low))

    def labels(self, units: dict[int, str]) -> list[str]:
        """Exact, and all in one unit."""
        step, largest = self.ticks[1] - self.ticks[0], max(map(abs, self.ticks))
        if largest >= 10**16 or step < 1e-7:
            return [f"{float(tick):.12g}" for tick in self.ticks]
        size = next((size for size in units if largest >= max(size, 10**4) and 100 * step >= size), 1)
        return [
            f"{(tick / size).normalize():,f}{units.get(size, '')}" if tick else "0" for tick in self.ticks
        ]
