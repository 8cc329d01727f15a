"""Drawing a plot. The title is left to the report, where it is text."""

import logging
import math
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from threading import Lock

from prefect_digest.reports.cells import write_amounts
from prefect_digest.reports.plots import scales
from prefect_digest.reports.plots.canvas import FAINT, INK, RULE, WIDTH, Canvas, fitted, width_of
from prefect_digest.reports.plots.fonts import FONT_VARIABLE, font_for
from prefect_digest.reports.plots.plot import Plot
from prefect_digest.reports.plots.scales import Scale
from prefect_digest.reports.wording import Wording
from prefect_digest.text import one_line, shorten

logger = logging.getLogger(__name__)

# Neighbours differ in lightness too, for readers who cannot tell the hues apart.
COLOURS = ("#1f5f8b", "#e69f00", "#56b4e9", "#b5432a", "#7fc8a9", "#6b4c9a", "#d9a0bf", "#8a9199")
_MARGIN, _LINE, _PLOT_HEIGHT = 6, 20, 210
_MOST_DOTS = 40
_MOST_SLOTS = 400
_drawing = Lock()  # A FreeType font serves one thread at a time.


@dataclass(frozen=True)
class Picture:
    png: str
    """In base64."""
    key: str
    """What stands for each label that no font has, and how to mend that. Usually empty."""


def draw(plot: Plot, words: Wording) -> Picture:
    with _drawing:
        legible, key = _legible(plot, words)
        if plot.shape == "pie":
            canvas = _pie(legible, words)
        elif plot.shape != "line" and not plot.positions and not _fit_side_by_side(legible):
            canvas = _across(legible, words)
        else:
            canvas = _upright(legible, words)
    return Picture(b64encode(canvas.png()).decode(), key)


def _legible(plot: Plot, words: Wording) -> tuple[Plot, str]:
    """A label that would come out as boxes is drawn as a number, and given in the text below."""
    stand_ins: dict[str, str] = {}

    def drawn(label: str) -> str:
        text = one_line(label)
        return text if font_for(f"{text}.") else stand_ins.setdefault(text, f"[{len(stand_ins) + 1}]")

    series = tuple(replace(each, name=drawn(each.name)) for each in plot.series)
    legible = replace(plot, labels=tuple(map(drawn, plot.ticks or plot.labels)), series=series)
    if not stand_ins:
        return legible, ""
    logger.warning(
        "No font here can draw %d of the chart's labels, so they are listed below it. Install one, such as "
        "fonts-noto-cjk, or set %s to a font file",
        len(stand_ins),
        FONT_VARIABLE,
    )
    pairs = (f"{number} {shorten(label, 60)}" for label, number in stand_ins.items())
    return legible, words.say("no_font", labels=words.say("semicolon").join(pairs))


def _fit_side_by_side(plot: Plot) -> bool:
    slot = (WIDTH - 60) / len(plot.labels)
    return len(plot.labels) <= 12 and all(width_of(label) <= slot - 6 for label in plot.labels)


def _under_legend(plot: Plot, height: float) -> tuple[Canvas, float]:
    """A canvas with the series named at its top, and where the room below them starts."""
    entries, x, y = [], float(_MARGIN), _MARGIN + _LINE / 2
    for series in plot.series:
        name = fitted(series.name, 200 if len(plot.series) > 1 else 400)
        if x + 15 + width_of(name) > WIDTH - _MARGIN:
            x, y = _MARGIN, y + _LINE
        entries.append((x, y, name))
        x += 30 + width_of(name)
    canvas = Canvas(y + _LINE + height + _MARGIN)
    for (x, middle, name), colour in zip(entries, COLOURS, strict=False):
        canvas.box((x, middle - 5), (x + 10, middle + 5), colour)
        canvas.text((x + 15, middle), name, colour=INK)
    return canvas, y + _LINE


@dataclass(frozen=True)
class _Bar:
    label: int
    lane: int
    start: float
    end: float
    colour: str


def _bars(plot: Plot) -> Iterator[_Bar]:
    reached: dict[tuple[int, bool], float] = {}
    for lane, (series, colour) in enumerate(zip(plot.series, COLOURS, strict=False)):
        for label, value in series.points:
            start = reached.get((label, value < 0), 0)
            if plot.shape == "stacked":
                reached[label, value < 0] = start + value
            yield _Bar(label, 0 if plot.shape == "stacked" else lane, start, start + value, colour)


def _figures(plot: Plot, bars: list[_Bar], words: Wording) -> list[tuple[_Bar, str]]:
    """The number at the end of each bar. A stack gets its total, unless it runs both ways."""
    if plot.shape == "stacked":
        is_mixed = any(bar.end < bar.start for bar in bars)
        bars = [] if is_mixed else list({bar.label: bar for bar in bars}.values())
    amounts = write_amounts(plot.series[0].name, [bar.end for bar in bars], words)
    return list(zip(bars, amounts, strict=True))


def _tick_labels(scale: Scale, words: Wording) -> list[str]:
    return scale.labels(scales.CHINESE if words.chinese and font_for("0.万亿") else scales.WESTERN)


def _slots(plot: Plot) -> tuple[list[float], float]:
    """Each label's middle as a fraction of the axis, and one slot's width. A missing day leaves a gap."""
    positions: Sequence[float] = plot.positions or range(len(plot.labels))
    span = positions[-1] - positions[0]
    step = min((after - before for before, after in pairwise(positions)), default=1)
    if not span + step or (plot.shape != "line" and span > step * _MOST_SLOTS):
        positions, span, step = range(len(positions)), len(positions) - 1, 1
    return [(each - positions[0] + step / 2) / (span + step) for each in positions], step / (span + step)


def _upright(plot: Plot, words: Wording) -> Canvas:
    bars = list(_bars(plot))
    scale = Scale.over([bar.end for bar in bars], from_zero=plot.shape != "line")
    canvas, top = _under_legend(plot, _PLOT_HEIGHT + 2 * _LINE)
    ticks = _tick_labels(scale, words)
    left, right = 2 * _MARGIN + max(map(width_of, ticks)), WIDTH - _MARGIN
    bottom = top + _PLOT_HEIGHT + _LINE / 2

    def height(value: float) -> float:
        return scale.place(value, bottom, top + _LINE / 2)

    for tick, label in zip(map(float, scale.ticks), ticks, strict=True):
        canvas.line([(left, height(tick)), (right, height(tick))], RULE if tick else FAINT, 0.75)
        canvas.text((left - _MARGIN, height(tick)), label, "rm")
    fractions, slot = _slots(plot)
    middles = [left + fraction * (right - left) for fraction in fractions]
    for x, label in _spaced_out(middles, plot.labels):
        canvas.text((x, bottom + _LINE), label, "mm")
    if plot.shape == "line":
        _lines(canvas, plot, middles, height)
        return canvas
    lanes, slot = 1 + max(bar.lane for bar in bars), slot * (right - left)
    thickness = min(0.76 * slot / lanes, 56)

    def edge(bar: _Bar) -> float:
        return middles[bar.label] + (bar.lane - lanes / 2) * thickness

    for bar in (bar for bar in bars if bar.end != bar.start):
        canvas.box((edge(bar), height(bar.start)), (edge(bar) + thickness, height(bar.end)), bar.colour)
    figures = _figures(plot, bars, words)
    if all(width_of(text) <= (slot - 4 if lanes == 1 else thickness - 1) for _, text in figures):
        for bar, text in figures:
            canvas.text((edge(bar) + thickness / 2, height(max(bar.end, 0)) - 9), text, "mm", INK)
    return canvas


def _spaced_out(middles: list[float], labels: Sequence[str]) -> list[tuple[float, str]]:
    """Every nth label, as many as there is room for. One that repeats, like a day, stands where it begins."""
    starts = [n for n, label in enumerate(labels) if not n or label != labels[n - 1]]
    names = {n: fitted(labels[n], 130) for n in starts}
    halves = {n: width_of(name) / 2 for n, name in names.items()}
    places = {n: min(max(middles[n], half + 1), WIDTH - half - 1) for n, half in halves.items()}
    gap = 5 if len(starts) <= 12 else 16

    def clash(one: int, other: int) -> bool:
        return places[one] + halves[one] + gap > places[other] - halves[other]

    # Bunched points would make the stride too long for the rest of the axis, so they are thinned after.
    room = (middles[-1] - middles[0]) / max(len(starts) - 1, 1) or WIDTH
    shown: list[int] = []
    for n in starts[:: -math.ceil((2 * max(halves.values()) + gap) / room)]:
        if not shown or not clash(n, shown[-1]):
            shown.append(n)
    return [(places[n], names[n]) for n in shown]


def _lines(canvas: Canvas, plot: Plot, middles: list[float], height: Callable[[float], float]) -> None:
    for series, colour in reversed(list(zip(plot.series, COLOURS, strict=False))):
        given = [(x, value) for x, value in zip(middles, series.values, strict=True) if value is not None]
        for is_missing, run in groupby(given, key=lambda point: math.isnan(point[1])):
            points = [] if is_missing else [(x, height(value)) for x, value in run]
            if len(points) > 1:
                canvas.line(points, colour, 2 if len(given) <= 4 * _MOST_DOTS else 1)
            for point in points if len(given) <= _MOST_DOTS or len(points) == 1 else ():
                canvas.disc(point, 2.75, colour)


def _across(plot: Plot, words: Wording) -> Canvas:
    """Bars that run to the right, which leaves room for long or many names."""
    bars = list(_bars(plot))
    scale = Scale.over([bar.end for bar in bars], from_zero=True)
    lanes = 1 + max(bar.lane for bar in bars)
    thickness = 15 if lanes <= 2 else 7
    slot = lanes * thickness + 8
    figures = _figures(plot, bars, words) if lanes <= 2 else []
    figures = figures if all(width_of(text) <= 120 for _, text in figures) else []
    canvas, top = _under_legend(plot, slot * len(plot.labels) + _LINE)
    names, ticks = [fitted(label, 170) for label in plot.labels], _tick_labels(scale, words)
    left, bottom = 2 * _MARGIN + max(map(width_of, names)), top + slot * len(names)
    right = WIDTH - 2 * _MARGIN - max([width_of(ticks[-1]) / 2, *(width_of(text) for _, text in figures)])
    places = [scale.place(tick, left, right) for tick in scale.ticks]
    for tick, x in zip(scale.ticks, places, strict=True):
        if not (tick and figures):  # Rules would run through the figures.
            canvas.line([(x, top), (x, bottom)], RULE if tick else FAINT, 0.75)
    for x, label in _spaced_out(places, ticks):
        canvas.text((x, bottom + 12), label, "mm")
    for row, name in enumerate(names):
        canvas.text((left - _MARGIN, top + (row + 0.5) * slot), name, "rm", INK)

    def edge(bar: _Bar) -> float:
        return top + bar.label * slot + 4 + bar.lane * thickness

    for bar in (bar for bar in bars if bar.end != bar.start):
        start, end = (scale.place(value, left, right) for value in (bar.start, bar.end))
        canvas.box((start, edge(bar)), (end, edge(bar) + thickness), bar.colour)
    for bar, text in figures:
        canvas.text((scale.place(max(bar.end, 0), left, right) + 4, edge(bar) + thickness / 2), text)
    return canvas


def _pie(plot: Plot, words: Wording) -> Canvas:
    points, radius = plot.series[0].points, 88
    total, turned = sum(value for _, value in points), 0.0
    canvas, centre = Canvas(2 * radius + 2 * _LINE), (radius + _MARGIN, radius + _LINE)
    amounts = write_amounts(plot.series[0].name, [value for _, value in points], words)
    left, right = 2 * radius + 26, WIDTH - _MARGIN
    for row, ((label, value), amount, colour) in enumerate(zip(points, amounts, COLOURS, strict=False)):
        share, y = value / total, centre[1] + (row - (len(points) - 1) / 2) * 24
        if share:
            canvas.disc(centre, radius, colour, turned, turned + share)
        turned += share
        percent = "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
        canvas.box((left, y - 5), (left + 10, y + 5), colour)
        canvas.text(
            (left + 15, y), fitted(plot.labels[label], right - left - 68 - width_of(amount)), colour=INK
        )
        canvas.text((right - 44, y), amount, "rm")
        canvas.text((right, y), percent, "rm", INK)
    canvas.disc(centre, 0.55 * radius, "white")
    return canvas
