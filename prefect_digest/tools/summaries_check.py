"""Whether the data bears a sentence out: each number, the row and column it is said of, and its direction."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from functools import cached_property

from prefect_digest.reports.cells import is_ratio, spaced
from prefect_digest.reports.check import comment_faults
from prefect_digest.reports.check.quantities import Quantity, quantities
from prefect_digest.tools import summaries_words as cues
from prefect_digest.tools.summaries_facts import EARLIER, WITHHELD, Facts, Figure

_CALENDAR = {"date", "month", "weekday", "time", "day of month", "version"}
_CURRENCIES = {"dollar", "euro", "pound", "yuan", "yen"}
_DATE = re.compile(r"(\d{4})-(\d\d)(?:-(\d\d))?(?:[T ]|$)")
_MASK = "\x01"


@dataclass
class _Clause:
    text: str
    """In lower case, with its labels masked."""
    labels: set[str] = field(default_factory=set)
    numbers: list[Quantity] = field(default_factory=list)
    matched: list[Figure] = field(default_factory=list)


class Checker:
    def __init__(self, steps: Sequence[Facts], guidance: str, today: date) -> None:
        """`guidance` is the job's own text, whose names and currency a sentence may use."""
        self.steps, self.guidance, self.today = steps, _normal(guidance), today
        self.figures = [figure for facts in steps for figure in (*facts.figures, *_implied(facts))]
        rows = [figure.row for figure in self.figures] + [row for facts in steps for row in facts.sample]
        self.labels = {text for row in rows for _, text in row} - {"", WITHHELD}
        self.constants = {text for facts in steps for text in facts.constants.values()} - {"", WITHHELD}
        self.columns = {figure.column for figure in self.figures}

    @cached_property
    def calendar(self) -> set[tuple[str, Decimal]]:
        """The dates, times and years that the data holds."""
        texts = [
            *self.labels,
            *self.constants,
            self.today.isoformat(),
            *(each.summary for each in self.steps),
        ]
        found = {(each.dimension, each.value) for text in texts for each in quantities(_normal(text))}
        found = {(kind, value) for kind, value in found if kind in _CALENDAR}
        for year, month, _ in (match.groups() for text in texts if (match := _DATE.match(text))):
            found |= {("", Decimal(year)), ("month", Decimal(month))}
        return found

    def faults(self, sentence: str) -> list[str]:
        """In words that a model can act on. Empty if the sentence may stand."""
        names = [*self.labels, *self.constants, *self.columns, *(each.step for each in self.steps)]
        known = [
            *names,
            *map(spaced, names),
            *(each.summary for each in self.steps),
            self.guidance,
            cues.ORDINARY,
        ]
        found = [
            fault.detail.replace("evidence", "data")
            for fault in comment_faults(sentence, [f"{each}." for each in known])
            if fault.kind != "number"
        ]
        if found:
            return found
        clauses = self._clauses(_normal(sentence))
        own_words = " ".join([*map(spaced, self.columns), *(each.summary.lower() for each in self.steps)])
        for match in cues.UNCHECKABLE.finditer(" ".join(clause.text for clause in clauses)):
            if match[0] not in own_words:
                return [f"'{match[0]}' cannot be checked: state figures, with no cause, advice or denial"]
        if not any(clause.numbers for clause in clauses):
            return ["it gives no figure from the data"]
        for passage in _passages(clauses):
            found += self._passage_faults(passage, clauses)
        return found

    def _clauses(self, text: str) -> list[_Clause]:
        named: dict[int, set[str]] = {}
        for name in sorted(self.labels | self.constants | self.columns, key=len, reverse=True):
            is_label = name in self.labels
            if (
                re.fullmatch(r"[\d.-]+", name)
                or _DATE.match(name)
                or not (is_label or re.search(r"\d", name))
            ):
                continue
            flags = re.IGNORECASE if len(name) > 2 else 0
            for match in re.finditer(
                rf"(?<![A-Za-z0-9]){re.escape(_normal(name))}(?![A-Za-z0-9])", text, flags
            ):
                named[match.start()] = {name} & self.labels
                text = text[: match.start()] + _MASK * len(match[0]) + text[match.end() :]
        numbers, read = [], quantities(text)
        for each in read:
            if meant := self._labels_meant(each, read):
                named[each.start] = named.get(each.start, set()) | meant
            elif not each.implied and not self._is_incidental(each, text):
                numbers.append(each)
        inside = {place for each in read for place in range(each.start + 1, each.end)}
        starts = [0, *(match.start() for match in cues.BREAK.finditer(text) if match.start() not in inside)]
        return [
            _Clause(
                text[start:end].lower(),
                {name for place, names in named.items() if start <= place < end for name in names},
                [
                    replace(n, start=n.start - start, end=n.end - start)
                    for n in numbers
                    if start <= n.start < end
                ],
            )
            for start, end in zip(starts, [*starts[1:], len(text)], strict=True)
        ]

    def _labels_meant(self, stated: Quantity, others: list[Quantity]) -> set[str]:
        """A date, year or id names a row however it is written."""
        meant = set()
        for name in self.labels:
            if day := _DATE.match(name):
                own = ("date", int(day[2] + day[3])) if day[3] else ("month", int(day[2]))
                is_meant = (stated.dimension, stated.value) == own
            else:
                is_meant = not stated.dimension and not stated.implied and name == str(stated.value)
                is_meant = is_meant and all(each.value != stated.value for each in self.figures)
            meant |= {name} if is_meant else set()
        return meant

    def _is_incidental(self, stated: Quantity, text: str) -> bool:
        is_ordinal = not stated.dimension and text[stated.start : stated.end].lower() in ("first", "第一")
        is_constant = text[stated.start : stated.end] in self.constants
        return is_ordinal or is_constant or (stated.dimension, stated.value) in self.calendar

    def _passage_faults(self, passage: list[_Clause], sentence: list[_Clause]) -> Iterator[str]:
        labels = {name for clause in passage for name in clause.labels}
        text = " ".join(clause.text for clause in passage)
        for clause in passage:
            for number in clause.numbers:
                said = clause.text[number.start : number.end]
                equal = [figure for figure in self.figures if self._agrees(figure, number, clause)]
                fitting = [figure for figure in equal if self._is_said_of(figure, clause, labels, sentence)]
                clause.matched += fitting
                if not equal:
                    yield f"'{said}' is not in the data"
                elif not fitting:
                    yield f"the data has '{said}' only as {_described(equal[0])}; say so"
                elif all(each.value < 0 for each in fitting) and not (
                    number.negative or cues.DOWN.search(text)
                ):
                    yield f"'{said}' is negative in the data"
        if not all(clause.matched for clause in passage if clause.numbers):
            return
        for clause in passage:
            yield from self._rank_faults(clause, passage, labels)
            yield from self._direction_faults(clause, passage, labels, sentence)

    def _agrees(self, figure: Figure, stated: Quantity, clause: _Clause) -> bool:
        if stated.negative and figure.value > 0:
            return False
        return any(_is_near(abs(value), stated, clause.text) for value in self._in_unit_of(figure, stated))

    def _in_unit_of(self, figure: Figure, stated: Quantity) -> list[Decimal]:
        value, name = Decimal(f"{figure.value:.15g}"), spaced(figure.column)
        if figure.role in ("percent change", "share"):
            return [value] * (stated.dimension == "percent")
        if stated.dimension in ("percent", "points"):
            if not is_ratio(name) or (stated.dimension == "points") != (figure.role == "change"):
                return []
            column = [
                abs(each.value) for each in self.figures if each.column == figure.column and not each.against
            ]
            return [value * 100 if max(column) <= 1 and not cues.IN_PERCENT.search(name) else value]
        if not stated.dimension:
            return [value]
        if figure.role == "rows":  # "28 days"
            return [value] * (stated.dimension in ("seconds", "months"))
        units = [unit for word in re.findall(r"[^\s()]+", _normal(name)) for unit in quantities(f"1 {word}")]
        if stated.dimension in _CURRENCIES and not any(unit.dimension in _CURRENCIES for unit in units):
            texts = [self.guidance, *self.constants]
            words = [word for text in texts for word in cues.CURRENCY.findall(text)]
            units = [unit for word in words for unit in quantities(f"1 {word}")]
        return [value * unit.size / stated.size for unit in units if unit.dimension == stated.dimension]

    def _is_said_of(self, figure: Figure, clause: _Clause, labels: set[str], sentence: list[_Clause]) -> bool:
        """Whether the words around a number give it the figure's own row, column and statistic."""
        own, text = {name for _, name in figure.row}, clause.text
        is_extreme = figure.role in ("highest", "lowest")
        so_far = " ".join(each.text for each in sentence[: sentence.index(clause) + 1])
        if figure.role == "rows":
            return not clause.labels and not self._names_other_column(figure, text)
        if labels and figure.row:
            # Of two labels, such as a day and a region, one alone would pass a part off as the whole.
            heard = {name for each in sentence for name in each.labels}
            if not own & labels or not (labels <= own or self._are_one_day(labels - own, own)):
                return False
            if not (own - {WITHHELD} <= heard or (is_extreme and cues.RANKS[figure.role].search(so_far))):
                return False
        elif is_extreme or figure.row:
            if labels or not (is_extreme and cues.RANKS[figure.role].search(so_far)):
                return False
        elif (labels and not (cues.TOTAL.search(text) or cues.AVERAGE.search(text))) or clause.labels:
            return False
        is_average = figure.role == "average" or bool(cues.AVERAGE.search(spaced(figure.column)))
        if is_average and figure.role == "average" and not cues.AVERAGE.search(so_far):
            return False
        if (cues.AVERAGE.search(text) and not is_average) or (
            figure.role == "average" and cues.TOTAL.search(text)
        ):
            return False
        if figure.role == "share":
            return not (cues.UP.search(text) or cues.DOWN.search(text))
        if figure.against and not any(cue.search(so_far + text) for cue in (cues.UP, cues.DOWN, cues.CHANGE)):
            return False
        if figure.against and cues.TO.match(text):
            return False
        if EARLIER.search(spaced(figure.column)) and not figure.is_change:
            return bool(EARLIER.search(text) or cues.FROM.match(text)) and not cues.TO.match(text)
        return not self._names_other_column(figure, text)

    @staticmethod
    def _are_one_day(others: set[str], own: set[str]) -> bool:
        return {each[:10] for each in others} <= {each[:10] for each in own if _DATE.match(each)}

    def _names_other_column(self, figure: Figure, text: str) -> bool:
        if _mentions(text, figure.column) or _mentions(text, figure.against):
            return False
        others = (each.column for each in self.figures if each.role != "rows")
        return any(_mentions(text, column) for column in others)

    def _about(self, clause: _Clause, passage: list[_Clause], labels: set[str]) -> list[Figure]:
        """The figures that a word in this clause speaks of."""
        if matched := clause.matched or [figure for each in passage for figure in each.matched]:
            return matched
        in_row = [each for each in self.figures if labels and labels <= {name for _, name in each.row}]
        in_row = in_row if labels else [each for each in self.figures if not each.row]
        return [each for each in in_row if not self._names_other_column(each, clause.text)]

    def _rank_faults(self, clause: _Clause, passage: list[_Clause], labels: set[str]) -> Iterator[str]:
        about = self._about(clause, passage, labels)
        about = [each for each in about if not self._names_other_column(each, clause.text)]
        for role, cue in cues.RANKS.items():
            if (word := cue.search(clause.text)) and not any(
                word[0] in spaced(each.column) for each in about
            ):
                extremes = [each for each in self.figures if each.role == role]
                if not any(
                    (each.column, each.value) == (extreme.column, extreme.value) and not each.against
                    for each in about
                    for extreme in extremes
                ):
                    yield f"'{word[0]}' is not borne out: the data does not give that as the {role}"

    def _direction_faults(
        self, clause: _Clause, passage: list[_Clause], labels: set[str], sentence: list[_Clause]
    ) -> Iterator[str]:
        text = cues.BOUND.sub("", clause.text)
        for sign, cue in ((1, cues.UP), (-1, cues.DOWN)):
            word = cue.search(text)
            if not word or any(word[0] in spaced(each.column).split() for each in clause.matched):
                continue
            changes = self._changes(self._about(clause, passage, labels), clause, sentence)
            if not changes or any(change * sign <= 0 for change in changes):
                yield f"'{word[0]}' is not borne out by a change in the data"

    def _changes(self, about: list[Figure], clause: _Clause, sentence: list[_Clause]) -> list[float]:
        """What says which way these figures have moved, the most direct evidence first."""
        if stated := [each.value for each in about if each.is_change]:
            return stated
        rest = sentence[sentence.index(clause) :]
        others = [each for each in rest if cues.FROM.match(each.text) and each.numbers]
        mains = [each for each in sentence if each.numbers and not cues.FROM.match(each.text)]
        if others and mains:
            main = next((each for each in mains if each in rest), mains[-1])
            return [float(main.numbers[0].value - others[0].numbers[0].value)]
        places = {(each.column, each.row) for each in about}
        changes = [each for each in self.figures if each.is_change and each.role not in ("average", "share")]
        paired = [each for each in changes if {(each.column, each.row), (each.against, each.row)} & places]
        in_row = [each for each in changes if any(each.row == row and not each.against for _, row in places)]
        losses = [each.value for each in about if each.value < 0 and cues.LOSS.search(clause.text)]
        return losses or [each.value for each in paired or in_row]


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def _implied(facts: Facts) -> Iterator[Figure]:
    """True figures that the prompt gives in words, or that follow from two in it."""
    if facts.rows is not None:
        yield Figure(facts.step, "rows", facts.rows)
    text = _normal(re.sub(r"'[^']*'", " ", facts.summary))  # What is quoted comes from a cell.
    for each in quantities(text):
        if not each.implied and each.dimension not in _CALENDAR:
            near = re.split(r"[,;:()]", text[: each.start])[-1] + text[each.start : each.end].strip(
                "0123456789.,"
            )
            near += re.split(r"[,;:()]", text[each.end :])[0]
            is_fall = each.negative or (each.dimension == "percent" and cues.DOWN.search(near))
            moved = " change" * bool(each.dimension == "percent" and (is_fall or cues.UP.search(near)))
            yield Figure(f"{near.strip()}{moved}", "value", float(-each.value if is_fall else each.value))
    lows = {each.column: each.value for each in facts.figures if each.role == "lowest"}
    totals = {each.column: each.value for each in facts.figures if each.role == "total" and each.value > 0}
    for figure in facts.figures:
        if figure.row and not figure.is_change and figure.column in totals and lows[figure.column] >= 0:
            yield Figure(figure.column, "share", 100 * figure.value / totals[figure.column], figure.row)


def _passages(clauses: list[_Clause]) -> list[list[_Clause]]:
    """Runs of clauses about one row: "North led, with 1,200" and "it peaked at 90, on 3 March"."""
    passages: list[list[_Clause]] = []
    for clause in clauses:
        last = passages[-1] if passages else []
        is_afterthought = (
            not clause.numbers and not any(each.labels for each in last) and cues.PLACING.match(clause.text)
        )
        is_open = (
            last
            and not any(
                each.numbers or cues.UP.search(each.text) or cues.DOWN.search(each.text) for each in last
            )
            and not cues.AND.match(clause.text)
        )
        if last and (
            not clause.labels or is_afterthought or (is_open and not any(each.labels for each in last))
        ):
            last.append(clause)
        else:
            passages.append([clause])
    return passages


def _mentions(text: str, column: str) -> bool:
    words = [
        word.removesuffix("s")
        for word in re.findall(r"[^\W\d]+", spaced(column))
        if not cues.NEUTRAL.fullmatch(word)
    ]
    return any(
        re.search(rf"(?<![a-z]){word}(e?s)?(?![a-z])", text) for word in words if len(word.encode()) > 2
    )


def _is_near(exact: Decimal, stated: Quantity, text: str) -> bool:
    """Equal, or rounded to the digits that are written and by no more than a twentieth."""
    said, before = text[stated.start : stated.end], text[: stated.start]
    if cues.AT_LEAST.search(before) or re.search("[多余]", text[stated.start : stated.end + 1]):
        return stated.value <= exact <= stated.value * Decimal("1.1")
    if cues.AT_MOST.search(before):
        return stated.value * Decimal("0.9") <= exact <= stated.value
    if exact == stated.value:
        return True
    digits = re.search(r"\d[\d,]*(?:\.(\d+))?", said)
    last_digit = Decimal(1).scaleb(int(stated.value.normalize().as_tuple().exponent))
    if digits and (digits[1] or not stated.rough):
        unit = stated.value / (Decimal(digits[0].replace(",", "")) or 1)
        last_digit = min(last_digit, unit.scaleb(-len(digits[1] or "")))
    if stated.dimension == "percent" and stated.value == 100:
        return False
    return abs(exact - stated.value) <= min(last_digit / 2, exact / 20)


def _described(figure: Figure) -> str:
    row = ", ".join(name for _, name in figure.row)
    return f"the {figure.role} of {figure.column}" + f" for {row}" * bool(row)
