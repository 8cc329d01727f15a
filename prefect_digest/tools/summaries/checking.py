"""Whether the data bears a sentence out: each number, the row and column it is said of, and its direction."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from prefect_digest.reports.cells import is_ratio, spaced
from prefect_digest.reports.check import comment_faults
from prefect_digest.reports.check.quantities import Quantity, quantities
from prefect_digest.tools.summaries import cues
from prefect_digest.tools.summaries.facts import EARLIER, WITHHELD, Facts, Figure
from prefect_digest.tools.summaries.reading import CALENDAR, DATE, Clause, Reader, is_near, normal, passages
from prefect_digest.tools.summaries.vocabulary import ORDINARY, strange_words

_CURRENCIES = {"dollar", "euro", "pound", "yuan", "yen"}


@dataclass(frozen=True)
class _Place:
    """A clause, with the passage about one row that it is part of, and the whole sentence."""

    clause: Clause
    passage: list[Clause]
    sentence: list[Clause]

    @property
    def labels(self) -> set[str]:
        return {name for clause in self.passage for name in clause.labels}

    @property
    def so_far(self) -> str:
        return " ".join(each.text for each in self.sentence[: self.sentence.index(self.clause) + 1])


class Checker:
    def __init__(self, steps: Sequence[Facts], guidance: str, today: date, language: str = "en") -> None:
        """`guidance` is the job's own text, whose words and currency a sentence may use."""
        self.reader, self.knows_words = Reader(steps, today), language.partition("-")[0] in ("en", "zh")
        self.figures = [figure for facts in steps for figure in (*facts.figures, *_implied(facts))]
        self.currencies = cues.CURRENCY.findall(" ".join([normal(guidance), *self.reader.constants]))
        names = [*self.reader.columns, *(name for each in steps for name in (each.step, *each.constants))]
        self.own_words = [*map(spaced, names), *(each.summary for each in steps), guidance]
        self.own_words += self.reader.constants

    def faults(self, sentence: str) -> list[str]:
        """In words that a model can act on. Empty if the sentence may stand."""
        known = [*self.own_words, *self.reader.columns, *self.reader.labels, ORDINARY]
        general = comment_faults(sentence, [f"{each}." for each in known])
        # Numbers are bound to their rows below, and a name is a strange word like any other.
        checked_here = ("number", "name") if self.knows_words else ("number",)
        if found := [each.detail for each in general if each.kind not in checked_here]:
            return found
        clauses = self.reader.clauses(sentence)
        text = "".join(clause.text for clause in clauses)
        if self.knows_words and (strange := strange_words(text, normal(" ".join(self.own_words)).lower())):
            return [f"the data says nothing of: {', '.join(strange[:5])}; give figures, in plain words"]
        if not any(clause.numbers for clause in clauses):
            return ["it gives no figure from the data"]
        places = [_Place(clause, passage, clauses) for passage in passages(clauses) for clause in passage]
        found = [fault for place in places for fault in self._number_faults(place)]
        checks = (self._rank_faults, self._direction_faults)
        return found or [fault for place in places for check in checks for fault in check(place)]

    def _number_faults(self, place: _Place) -> Iterator[str]:
        clause = place.clause
        for number in clause.numbers:
            said = clause.text[number.start : number.end]
            equal = [
                figure
                for figure in self.figures
                if not (number.negative and figure.value > 0)
                and any(is_near(abs(value), number, clause.text) for value in self._in_unit(figure, number))
            ]
            fitting = [
                figure
                for figure in equal
                if _has_its_row(figure, place)
                and _has_its_role(figure, number, place)
                and self._has_its_column(figure, number, clause)
            ]
            clause.matched += fitting
            has_sign = number.negative or any(cues.DOWN.search(each.text) for each in place.passage)
            if not equal:
                yield f"'{said}' is not in the data"
            elif not fitting:
                row = "".join(f", {name}" for _, name in equal[0].row)
                yield f"the data has '{said}' only as the {equal[0].role} of {equal[0].column}{row}; say so"
            elif not has_sign and all(each.value < 0 for each in fitting):
                yield f"'{said}' is negative in the data"

    def _in_unit(self, figure: Figure, stated: Quantity) -> list[Decimal]:
        """Its value in the unit that is stated. Empty if the data does not give it that kind of unit."""
        value, name = Decimal(f"{figure.value:.15g}"), spaced(figure.column)
        if figure.role in ("percent change", "share"):
            return [value] * (stated.dimension == "percent")
        if stated.dimension in ("percent", "points"):
            if not is_ratio(name) or (stated.dimension == "points") != (figure.role == "change"):
                return []
            column = (each for each in self.figures if each.column == figure.column and each.is_measured)
            is_fraction = all(abs(each.value) <= 1 for each in column) and not cues.IN_PERCENT.search(name)
            return [value * 100 if is_fraction else value]
        if not stated.dimension:
            return [value]
        if figure.role == "rows":  # "28 days"
            return [value] * (stated.dimension in ("seconds", "months"))
        units = [unit for word in re.findall(r"[^\s()]+", normal(name)) for unit in quantities(f"1 {word}")]
        if stated.dimension in _CURRENCIES and not any(unit.dimension for unit in units):
            units = [unit for word in self.currencies for unit in quantities(f"1 {word}")]
        return [value * unit.size / stated.size for unit in units if unit.dimension == stated.dimension]

    def _has_its_column(self, figure: Figure, number: Quantity, clause: Clause) -> bool:
        text = clause.around(number)
        if EARLIER.search(spaced(figure.column)) and not figure.is_change:
            return bool(EARLIER.search(text) or cues.FROM.match(clause.text)) and not cues.TO.match(text)
        if figure.role == "rows":
            return not self._names_other_column(figure, clause.text[number.end :].partition(" of ")[0][:20])
        is_compared = figure.is_change or cues.moves(text) or cues.LEVEL.search(text)
        if EARLIER.search(text) and not is_compared and any(each.against for each in self.figures):
            return False
        return not self._names_other_column(figure, text)

    def _names_other_column(self, figure: Figure, text: str) -> bool:
        if _mentions(text, figure.column) or _mentions(text, figure.against):
            return False
        rivals = {
            each.column for each in self.figures if each.role != "rows" and (each.row or not figure.row)
        }
        return any(_mentions(text, column) for column in rivals)

    def _about(self, place: _Place) -> list[Figure]:
        """The figures that a word in this clause speaks of."""
        if matched := place.clause.matched or [figure for each in place.passage for figure in each.matched]:
            return matched
        labels = place.labels
        in_row = (each for each in self.figures if (labels <= _names(each) if labels else not each.row))
        return [each for each in in_row if not self._names_other_column(each, place.clause.text)]

    def _rank_faults(self, place: _Place) -> Iterator[str]:
        text = place.clause.text
        for role, cue in cues.RANKS.items():
            about = [each for each in self._about(place) if not self._names_other_column(each, text)]
            if not (word := cue.search(text)) or any(word[0] in spaced(each.column) for each in about):
                continue
            is_of_change = word[0] in ("fastest", "最快") or cues.moves(text[word.end() :][:14])
            if role == "highest" and is_of_change:  # "the largest drop"
                about = [each for each in about if each.is_change]
                role = "lowest" if cues.DOWN.search(text) else role
            elif any(not each.is_change for each in about):
                about = [each for each in about if not each.is_change]
            extremes = {(each.column, each.value) for each in self.figures if each.role == role}
            if not any((each.column, each.value) in extremes and each.is_measured for each in about):
                yield f"'{word[0]}' is not borne out: the data does not give that as the {role}"

    def _direction_faults(self, place: _Place) -> Iterator[str]:
        text = cues.BOUND.sub("", place.clause.text)
        for sign, cue in ((1, cues.UP), (-1, cues.DOWN), (0, cues.LEVEL)):
            word = cue.search(text)
            if word and not any(word[0] in spaced(each.column).split() for each in place.clause.matched):
                signs = {(change > 0) - (change < 0) for change in self._changes(place)}
                if signs != {sign}:
                    yield f"'{word[0]}' is not borne out by a change in the data"

    def _changes(self, place: _Place) -> list[float]:
        """What says which way the clause's figures have moved, the most direct evidence first."""
        about, sentence = self._about(place), place.sentence
        if stated := [each.value for each in about if each.is_change]:
            return stated
        rest = sentence[sentence.index(place.clause) :]
        starts = [each for each in rest if each.numbers and cues.FROM.match(each.text)]
        ends = [each for each in sentence if each.numbers and not cues.FROM.match(each.text)]
        if starts and ends:
            end = next((each for each in ends if each in rest), ends[-1])
            return [end.matched[0].value - starts[0].matched[0].value]
        cells = {(each.column, each.row) for each in about}
        changes = [each for each in self.figures if each.is_change and each.role not in ("average", "share")]
        paired = [each for each in changes if {(each.column, each.row), (each.against, each.row)} & cells]
        in_row = [each for each in changes if not each.against and each.row in {row for _, row in cells}]
        losses = [each.value for each in about if each.value < 0 and cues.LOSS.search(place.clause.text)]
        return losses or [each.value for each in paired or in_row]


def _names(figure: Figure) -> set[str]:
    return {name for _, name in figure.row}


def _has_its_row(figure: Figure, place: _Place) -> bool:
    own, labels, text = _names(figure), place.labels, place.clause.text
    is_ranked = figure.role in cues.RANKS and bool(cues.RANKS[figure.role].search(place.so_far))
    if own and labels:
        days = {name[:10] for name in own if DATE.match(name)}
        is_this_row = bool(own & labels) and all(name in own or name[:10] in days for name in labels)
        # Of two labels, such as a day and a region, one alone would pass a part off as the whole.
        heard = {name for clause in place.sentence for name in clause.labels}
        return is_this_row and (is_ranked or own - {WITHHELD} <= heard)
    if own or figure.role in cues.RANKS:
        return is_ranked and not labels
    is_of_all = figure.role == "rows" or cues.TOTAL.search(text) or cues.AVERAGE.search(text)
    return not labels or bool(is_of_all and not place.clause.labels)


def _has_its_role(figure: Figure, number: Quantity, place: _Place) -> bool:
    text, before = place.clause.around(number), place.clause.text[: number.start]
    if figure.role == "average":
        return bool(cues.AVERAGE.search(place.so_far)) and not cues.TOTAL.search(text)
    if cues.AVERAGE.search(text) and not cues.AVERAGE.search(spaced(figure.column)):
        return False
    if figure.role == "share":
        return not cues.moves(text)
    if not figure.is_change:
        return not cues.MOVED_BY.search(before)
    is_said_to_move = cues.moves(place.so_far) or cues.CHANGE.search(place.so_far) or number.negative
    return bool(is_said_to_move) and not (cues.TO.match(text) or cues.SHARE.search(text))


def _mentions(text: str, column: str) -> bool:
    words = (word for word in re.findall(r"[^\W\d]+", spaced(column)) if not cues.NEUTRAL.fullmatch(word))
    stems = (word.removesuffix("s") for word in words if len(word.encode()) > 2)
    return any(re.search(rf"(?<![a-z]){stem}(e?s)?(?![a-z])", text) for stem in stems)


def _implied(facts: Facts) -> Iterator[Figure]:
    """True figures that the prompt gives in words, or that follow from two in it."""
    if facts.rows is not None:
        yield Figure(facts.step, "rows", facts.rows)
    text = normal(re.sub(r"'[^']*'", " ", facts.summary))  # What is quoted comes from a cell.
    for each in quantities(text):
        if not each.implied and each.dimension not in CALENDAR:
            before, after = (
                re.split(r"[,;:()]", text[: each.start])[-1],
                re.split(r"[,;:()]", text[each.end :])[0],
            )
            near = (before + text[each.start : each.end].strip("0123456789.,") + after).strip().lower()
            is_change = each.dimension == "percent" and (each.negative or cues.moves(near))
            is_fall = each.negative or (is_change and cues.DOWN.search(near))
            yield Figure(near + " change" * is_change, "value", float(-each.value if is_fall else each.value))
    lows = {each.column: each.value for each in facts.figures if each.role == "lowest"}
    totals = {each.column: each.value for each in facts.figures if each.role == "total" and each.value > 0}
    for figure in facts.figures:
        if figure.row and not figure.is_change and figure.column in totals and lows[figure.column] >= 0:
            yield Figure(figure.column, "share", 100 * figure.value / totals[figure.column], figure.row)
