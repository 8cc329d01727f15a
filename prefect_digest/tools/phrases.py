"""Counts, values and lists as summaries and errors word them."""

from collections.abc import Iterable

from prefect_digest.text import UNPRINTABLE, one_line


def counted(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shown(value: object) -> str:
    """A cell, short enough for a message, with a mark for each character that cannot be seen or stored."""
    text = one_line(UNPRINTABLE.sub("\ufffd", str(value)[:200]))
    return f"'{text}'" if len(text) <= 40 else f"'{text[:39]}…'"


def listed(names: Iterable[str], most: int = 12) -> str:
    every = list(names)
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if len(every) > most else "")
