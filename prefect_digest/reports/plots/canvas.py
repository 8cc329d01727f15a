"""A sheet to draw on, in units that are about a pixel of the mail."""

from collections.abc import Sequence
from io import BytesIO

from PIL import Image, ImageDraw
from PIL.ImageFont import FreeTypeFont

from prefect_digest.reports.plots.fonts import font_for

WIDTH = 480
INK, FAINT, RULE = "#1d232a", "#666e76", "#e4e1da"
Point = tuple[float, float]

# Pillow draws shapes with hard edges, so the sheet is twice the size of the image and then reduced.
_SCALE = 4


def _font(text: str) -> FreeTypeFont:
    font = font_for(text)
    assert font, "labels that no font has are replaced before drawing"
    return font


def width_of(text: str) -> float:
    return _font(text).getlength(text) / _SCALE


def fitted(text: str, room: float) -> str:
    """Cut in the middle, as names that begin alike often differ at the end."""
    kept, shown = min(len(text), 80), text
    while kept > 1 and (len(shown) > 80 or width_of(shown) > room):
        kept -= 1 + kept // 16
        tail = kept // 3
        shown = f"{text[: kept - tail].rstrip()}...{text[len(text) - tail :].lstrip()}"
    return shown


class Canvas:
    def __init__(self, height: float) -> None:
        self.image = Image.new("RGB", (WIDTH * _SCALE, round(height) * _SCALE), "white")
        self.pen = ImageDraw.Draw(self.image)

    def text(self, at: Point, text: str, anchor: str = "lm", colour: str = FAINT) -> None:
        self.pen.text(_scaled([at])[0], text, colour, _font(text), anchor)

    def line(self, points: Sequence[Point], colour: str, width: float = 1) -> None:
        self.pen.line(_scaled(points), colour, round(width * _SCALE), "curve")

    def box(self, one: Point, other: Point, colour: str) -> None:
        (left, right), (top, bottom) = map(sorted, zip(one, other, strict=True))
        self.pen.rectangle(_scaled([(left, top), (right, bottom)]), colour)

    def disc(self, centre: Point, radius: float, colour: str, start: float = 0, end: float = 1) -> None:
        """Or the slice of it between two fractions of a turn from the top."""
        x, y = centre
        square = _scaled([(x - radius, y - radius), (x + radius, y + radius)])
        self.pen.pieslice(square, 360 * start - 90, 360 * end - 90, colour)

    def png(self) -> bytes:
        file = BytesIO()
        self.image.reduce(2).quantize(128, Image.Quantize.MAXCOVERAGE).save(file, "PNG")
        return file.getvalue()


def _scaled(points: Sequence[Point]) -> list[Point]:
    return [(x * _SCALE, y * _SCALE) for x, y in points]
