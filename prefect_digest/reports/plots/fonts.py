"""Finding an installed font that has every character of a label."""

import os
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import cast

from PIL import ImageFont
from PIL.ImageFont import FreeTypeFont

from prefect_digest.errors import DigestError

FONT_VARIABLE = "PREFECT_DIGEST_FONT"
SIZE = 60
"""In pixels of the canvas."""

# Pillow looks for a bare file name in the system's font folders. The number is a face in a collection.
INSTALLED = {
    "LiberationSans-Regular.ttf": 0,
    "Arial.ttf": 0,
    "arial.ttf": 0,
    "NotoSans-Regular.ttf": 0,
    "DejaVuSans.ttf": 0,
    "NotoSansCJK-Regular.ttc": 2,
    "NotoSansCJKsc-Regular.otf": 0,
    "NotoSansSC-Regular.otf": 0,
    "NotoSansCJK-VF.ttc": 2,
    "SourceHanSansSC-Regular.otf": 0,
    "SourceHanSansCN-Regular.otf": 0,
    "PingFang.ttc": 2,
    "Hiragino Sans GB.ttc": 0,
    "msyh.ttc": 0,
    "simhei.ttf": 0,
    "wqy-microhei.ttc": 0,
    "wqy-zenhei.ttc": 0,
    "DroidSansFallbackFull.ttf": 0,
    "Arial Unicode.ttf": 0,
}
_IN_NO_FONT = "\U0010fffd"


def font_for(text: str) -> FreeTypeFont | None:
    characters = set(text) - {" "}
    return next((font for font in _fonts() if all(_has(font, each) for each in characters)), None)


def _fonts() -> Iterator[FreeTypeFont]:
    if own := os.environ.get(FONT_VARIABLE):
        if not (font := _load(own, 0)):
            raise DigestError(f"{FONT_VARIABLE} names {own}, which cannot be read as a font")
        yield font
    yield from filter(None, (_load(name, face) for name, face in INSTALLED.items()))
    yield _pillows_own()


@cache
def _load(name: str, face: int) -> FreeTypeFont | None:
    try:
        return ImageFont.truetype(name, SIZE, face)
    except OSError:
        return None


@cache
def _pillows_own() -> FreeTypeFont:
    return cast(FreeTypeFont, ImageFont.load_default(SIZE))


def _has(font: FreeTypeFont, character: str) -> bool:
    return _glyph(font, character) != _glyph(font, _IN_NO_FONT)


@lru_cache(maxsize=2048)
def _glyph(font: FreeTypeFont, character: str) -> tuple[float, int]:
    return font.getlength(character), hash(bytes(font.getmask(character)))
