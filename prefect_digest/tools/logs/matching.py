"""Which lines of a log are wanted. Patterns are RE2's, whose time is linear in the text."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import re2

_SPELLINGS = {
    "debug": "trace debug dbg",
    "info": "info information notice inf",
    "warning": "warn warning wrn",
    "error": "error err severe",
    "critical": "critical crit fatal panic alert emerg emergency ftl",
}
LEVELS = list(_SPELLINGS)
LEVEL_OF = {word: level for level, words in _SPELLINGS.items() for word in words.split()}
_WORD = "|".join(sorted(LEVEL_OF, key=len, reverse=True))
_NAMED = re.compile(rf"""\b(?:level|levelname|loglevel|lvl|severity)["']?\s?[=:]\s?["']?({_WORD})\b""", re.I)
# In lower case, a word is a level only where it is set apart, and not in "no error found".
_SET_APART = re.compile(
    rf"(?<![\w/])({_WORD.upper()})(?![\w/])"
    rf"|(?i:[\[<|\t](?:\w{{1,20}}:)? ?({_WORD}) {{0,6}}[\]>|\t]|(?:^|[\]:\dZ] )({_WORD})(?: error)?:"
    rf"|\d\d:\d\d:\d\d\S{{0,16}} {{1,6}}({_WORD}) )"
)
_COLOURS = re.compile(rb"\x1b\[[0-9;]{0,40}[A-Za-z]")
_LEVEL_WITHIN = 4000


def compiled(pattern: str) -> Any:
    """Raises `ValueError`."""
    options = re2.Options()
    options.log_errors, options.never_nl, options.never_capture = False, True, True
    try:
        return re2.compile(f"(?m){pattern}".encode(), options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace").partition(":")[0]
        raise ValueError(
            f"'{pattern}' is not an RE2 pattern ({reason}); put \\ before a sign that is meant as itself. "
            "There are no lookarounds or backreferences: use `ignore` to leave lines out"
        ) from None


def level_of(line: str) -> str | None:
    """A field that names the level decides, or else the first word that is written as one."""
    found = _NAMED.search(line, 0, _LEVEL_WITHIN) or _SET_APART.search(line, 0, _LEVEL_WITHIN)
    return LEVEL_OF[found[found.lastindex or 0].lower()] if found else None


class Matcher:
    def __init__(
        self,
        patterns: Sequence[str],
        levels: Sequence[str],
        ignore: Sequence[str],
        check_time: Callable[[], object],
    ) -> None:
        self._check_time = check_time
        self._patterns = {pattern: compiled(pattern) for pattern in patterns}
        self._ignore = list(map(compiled, ignore))
        self._levels = LEVELS[min(map(LEVELS.index, levels)) :] if levels else []
        words = "|".join(word for word, level in LEVEL_OF.items() if level in self._levels)
        self._level_words = [compiled(rf"(?i)\b(?:{words})\b")] if words else []

    def matches(self, lines: bytes) -> Iterator[tuple[str | None, str | None, str]]:
        """The level, pattern and text of each wanted line. Each of `lines` ends with a line break."""
        lines = _COLOURS.sub(b"", lines.replace(b"\r\n", b"\n").replace(b"\0", b""))
        lines = lines.decode(errors="replace").encode()  # RE2's `.` does not match a stray byte.
        by_pattern: dict[tuple[int, int], str | None] = {}
        for expression in self._level_words:
            by_pattern |= dict.fromkeys(self._lines_with(expression, lines))
        for pattern, expression in reversed(self._patterns.items()):
            by_pattern |= dict.fromkeys(self._lines_with(expression, lines), pattern)
        for expression in self._ignore if by_pattern else ():
            for span in self._lines_with(expression, lines):
                by_pattern.pop(span, None)
        for start, end in sorted(by_pattern):
            line = lines[start:end].decode()
            level = level_of(line)
            if by_pattern[start, end] is not None or level in self._levels:
                yield level, by_pattern[start, end], line

    def _lines_with(self, expression: Any, lines: bytes) -> Iterator[tuple[int, int]]:
        self._check_time()
        position = 0
        while position < len(lines) and (found := expression.search(lines, position)):
            if (end := lines.find(b"\n", found.start())) < 0:
                return
            yield lines.rfind(b"\n", 0, found.start()) + 1, end
            position = end + 1
