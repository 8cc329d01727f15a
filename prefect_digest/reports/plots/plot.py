"""What a chart shows, and the same in words."""

import math
from dataclasses import dataclass
from typing import Literal

from prefect_digest.reports.cells import write_amounts
from prefect_digest.reports.wording import Wording
from prefect_digest.text import shorten

Shape = Literal["line", "bar", "stacked", "pie"]
_VALUES_SPELT_OUT = 24


@dataclass(frozen=True)
class Series:
    name: str
    values: tuple[float | None, ...]
    """One for each label: None where it has no point, and NaN where its value is missing."""

    @property
    def points(self) -> list[tuple[int, float]]:
        return [
            (n, value) for n, value in enumerate(self.values) if value is not None and not math.isnan(value)
        ]


@dataclass(frozen=True)
class Plot:
    shape: Shape
    labels: tuple[str, ...]
    series: tuple[Series, ...]
    positions: tuple[float, ...] = ()
    """Where each label lies on a scale of time or numbers, rising. Empty for categories."""
    ticks: tuple[str, ...] = ()
    """Shorter labels for the axis."""


def in_words(plot: Plot, words: Wording) -> str:
    """Every value if there are few, and otherwise the ends and extremes of each series."""
    is_short = sum(len(series.points) for series in plot.series) <= _VALUES_SPELT_OUT
    sentences = []
    for series in (each for each in plot.series if each.points):
        points = series.points
        amounts = write_amounts(series.name, [value for _, value in points], words)
        pairs = [
            (shorten(plot.labels[n], 40), amount) for (n, _), amount in zip(points, amounts, strict=True)
        ]
        if is_short:
            told = [words.say("point", label=label, value=amount) for label, amount in pairs]
        else:
            by_size = sorted(range(len(points)), key=lambda n: points[n][1])
            ends = {"first": 0, "last": -1} if plot.positions else {}
            picks = ends | {"highest": by_size[-1], "lowest": by_size[0]}
            told = [
                words.say(f"point_{key}", label=pairs[n][0], value=pairs[n][1]) for key, n in picks.items()
            ]
        sentences.append(shorten(series.name, 40) + words.say("dash") + words.say("semicolon").join(told))
    return words.say("space").join(sentence + words.say("stop") for sentence in sentences)
