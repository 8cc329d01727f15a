"""A sentence about tables, taken apart: its clauses, and the rows and numbers that each names."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal

from prefect_digest.reports.check.quantities import Quantity, quantities
from prefect_digest.tools.summaries import cues
from prefect_digest.tools.summaries.facts import WITHHELD, Facts, Figure

CALENDAR = {"date", "month", "weekday", "time", "day of month", "version"}
DATE = re.compile(r"(\d{4})-(\d\d)(?:-(\d\d))?(?:[T ]|$)")


@dataclass(eq=False)
class Clause:
    text: str
    """In lower case, with its labels masked."""
    labels: set[str]
    numbers: list[Quantity]
    matched: list[Figure] = field(default_factory=list)

    def around(self, number: Quantity) -> str:
        """The words between its neighbours."""
        start = max((each.end for each in self.numbers if each.end <= number.start), default=0)
        end = min((each.start for each in self.numbers if each.start >= number.end), default=len(self.text))
        return self.text[start:end]


def normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


class Reader:
    def __init__(self, steps: Sequence[Facts], today: date) -> None:
        figures = [figure for facts in steps for figure in facts.figures]
        rows = [figure.row for figure in figures] + [row for facts in steps for row in facts.sample]
        self.labels = {text for row in rows for _, text in row} - {"", WITHHELD}
        self.constants = {text for facts in steps for text in facts.constants.values()} - {"", WITHHELD}
        self.columns = {figure.column for figure in figures} | {name for row in rows for name, _ in row}
        self.values = {figure.value for figure in figures}
        texts = [*self.labels, *self.constants, today.isoformat(), *(each.summary for each in steps)]
        found = (each for text in texts for each in quantities(normal(text)))
        self.calendar = {(each.dimension, each.value) for each in found if each.dimension in CALENDAR}
        for year, month, _ in (match.groups() for text in texts if (match := DATE.match(text))):
            self.calendar |= {("", Decimal(year)), ("month", Decimal(month))}

    def clauses(self, sentence: str) -> list[Clause]:
        text, named = self._masked(normal(sentence))
        numbers, read = [], quantities(text)
        for each in read:
            if meant := {name for name in self.labels if self._means(each, name)}:
                named[each.start] = named.get(each.start, set()) | meant
            elif not each.implied and not self._is_incidental(each, text[each.start : each.end]):
                numbers.append(each)
        inside = {place for each in read for place in range(each.start + 1, each.end)}
        starts = [0, *(match.start() for match in cues.BREAK.finditer(text) if match.start() not in inside)]
        clauses = []
        for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
            labels = {name for place, names in named.items() if start <= place < end for name in names}
            own = (each for each in numbers if start <= each.start < end)
            moved = [replace(each, start=each.start - start, end=each.end - start) for each in own]
            clauses.append(Clause(text[start:end].lower(), labels, moved))
        return clauses

    def _masked(self, text: str) -> tuple[str, dict[int, set[str]]]:
        """So that "Store 12" is not read as a number, nor "Top Deals" as a rank. And where each label was."""
        named = {}
        with_digits = {name for name in self.constants | self.columns if re.search(r"\d", name)}
        for name in sorted(self.labels | with_digits, key=len, reverse=True):
            if not (re.fullmatch(r"[\d.-]+", name) or DATE.match(name)):
                pattern = rf"(?<![A-Za-z0-9]){re.escape(normal(name))}(?![A-Za-z0-9])"
                for match in re.finditer(pattern, text, re.IGNORECASE if len(name) > 2 else 0):
                    named[match.start()] = {name} & self.labels
                    text = text[: match.start()] + cues.MASK * len(match[0]) + text[match.end() :]
        return text, named

    def _means(self, stated: Quantity, label: str) -> bool:
        """A date, year or id names a row however it is written."""
        if day := DATE.match(label):
            own = ("date", Decimal(day[2] + day[3])) if day[3] else ("month", Decimal(day[2]))
            return (stated.dimension, stated.value) == own
        is_bare = not stated.dimension and not stated.implied
        return is_bare and label == str(stated.value) and float(stated.value) not in self.values

    def _is_incidental(self, stated: Quantity, said: str) -> bool:
        is_known = said in self.constants or (stated.dimension, stated.value) in self.calendar
        return is_known or said.lower() in ("first", "第一")


def passages(clauses: list[Clause]) -> list[list[Clause]]:
    """Runs of clauses about one row: "North led, with 1,200" and "it peaked at 90, on 3 March"."""
    found: list[list[Clause]] = []
    for clause in clauses:
        if found and (not clause.labels or _awaits(found[-1], clause)):
            found[-1].append(clause)
        else:
            found.append([clause])
    return found


def _awaits(passage: list[Clause], clause: Clause) -> bool:
    """Whether the passage has yet to name its row, and this clause does so."""
    if any(each.labels for each in passage):
        return False
    if not clause.numbers and cues.PLACING.match(clause.text):
        return True
    says_much = any(each.numbers or cues.moves(each.text) for each in passage)
    return not says_much and not cues.AND.match(clause.text)


def is_near(exact: Decimal, stated: Quantity, text: str) -> bool:
    """Equal, or rounded to the digits that are written and by no more than a twentieth."""
    said, before = text[stated.start : stated.end], text[: stated.start]
    if cues.AT_LEAST.search(before) or re.search("[多余]", text[stated.start : stated.end + 1]):
        return stated.value <= exact <= stated.value * Decimal("1.1")
    if cues.AT_MOST.search(before):
        return stated.value * Decimal("0.9") <= exact <= stated.value
    if exact == stated.value or (stated.dimension == "percent" and stated.value == 100):
        return exact == stated.value
    digits = re.search(r"\d[\d,]*(?:\.(\d+))?", said)
    last_digit = Decimal(1).scaleb(int(stated.value.normalize().as_tuple().exponent))
    if digits and (digits[1] or not stated.rough):
        unit = stated.value / (Decimal(digits[0].replace(",", "")) or 1)
        last_digit = min(last_digit, unit.scaleb(-len(digits[1] or "")))
    return abs(exact - stated.value) <= min(last_digit / 2, exact / 20)
