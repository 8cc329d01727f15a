"""Lining up two texts that are worded alike, to see what one has in place of the other's words."""

import re
from difflib import SequenceMatcher

from prefect_digest.memory import words

_PIECE = re.compile(rf"[{words.UNSPACED}]|{words.LETTER}+(?:(?<=\d)[.,](?=\d){words.LETTER}+)*")
_MOST_PIECES = 120

Swap = tuple[str, str]


def pieces(text: str) -> list[str]:
    """Its first words, or characters where there are no spaces."""
    return _PIECE.findall(words.normal(text[: 10 * _MOST_PIECES]))[:_MOST_PIECES]


def substitutions(one: list[str], other: list[str], least_alike: float) -> list[Swap] | None:
    """What each has where the other differs. None unless they share `least_alike` of their pieces."""
    matcher = SequenceMatcher(None, _masked(one), _masked(other), autojunk=False)
    if not one or matcher.quick_ratio() < least_alike or matcher.ratio() < least_alike:
        return None
    return [
        (_joined(one[start:end]), _joined(other[other_start:other_end]))
        for change, start, end, other_start, other_end in matcher.get_opcodes()
        if change == "replace"
    ]


def _masked(text: list[str]) -> list[str]:
    """Figures are compared apart from wording, so any one matches any other."""
    return ["0" if piece[0].isdigit() else piece.lower() for piece in text]


def _joined(span: list[str]) -> str:
    return re.sub(rf" (?=[{words.UNSPACED}])|(?<=[{words.UNSPACED}]) ", "", " ".join(span))
