"""How a table's values are written for a reader. A column is written one way throughout."""

import re
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import NamedTuple

from prefect_digest.records import Cell
from prefect_digest.reports.wording import Wording

MISSING = "–"

_NUMERIC_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\(\d+, ?(?P<scale>\d+)\)")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LABELS = re.compile(
    r"\b(id|uid|pid|key|no|nr|num|number|code|zip|zipcode|postcode|plz|sku|ean|isbn|ref|pin|port|status|phone"
    r"|mobile|tel|version|build|serial)$|(号|码|邮编|电话|手机|端口|版本)$"
    r"|^(#|customer|user|account|order|invoice|store|product|ticket)$"
)
# Not "revenue last year" or "orders per day".
_PERIODS = re.compile(
    r"^(?!.*\b(per|last|this|next|prev|previous|prior|a|by|to)\b)(\w+ )?"
    r"(year|yr|fy|quarter|month|week|day|hour|period|date|timestamp|epoch)$|^(年|月|周|小时)$|(年份|年度|季度|月份|日期)$"
)
_MONEY = re.compile(
    r"\b(amount|total|net|gross|revenue|sales|price|cost|profit|spend|balance|fee|tax|eur|usd|gbp|cny)\b|[额价费]|收入|成本|利润"
)
_AMOUNTS = re.compile(
    r"\b(count|sum|avg|average|mean|min|max|qty|quantity|n|size|value|change|before|now|previous|today|yesterday)\b"
    r"|[a-z]{2}[^su\W]s\b|[数量计]"
)
_RATIO = re.compile(r"\b(pct|percent|percentage|rate|ratio|share|growth|margin|uptime)\b|%|[率比]|[增涨降]幅")
_LEVELS = re.compile(
    r"\b(avg|average|mean|median|min|max|p\d*|price|age|score|rank|rating|temp|temperature|ms|latency|per)\b"
    r"|[均价温]|延迟|耗时|评分"
)
_CALENDAR = re.compile(r"(19|20)\d\d((0[1-9]|1[0-2])([0-3]\d)?)?")
_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d)(:\d\d)(\.\d+)?([+-][\d:]+)?")
_MOST_DECIMALS = 6
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)


class Column(NamedTuple):
    name: str
    cells: list[str]
    is_amount: bool
    """Whether it holds quantities, and not text or numbers that only name something."""


def is_numeric(kind: str) -> bool:
    """Whether a DuckDB type holds numbers."""
    return bool(_NUMERIC_TYPE.fullmatch(kind))


def names_things(name: str, *, of_time: bool = False) -> bool:
    """Whether a column of this name holds ids, codes or periods; with `of_time`, periods."""
    return bool(_PERIODS.search(spaced(name)) or (not of_time and _LABELS.search(spaced(name))))


def is_ratio(name: str) -> bool:
    return bool(_RATIO.search(spaced(name)))


def adds_up(name: str) -> bool:
    """Whether the sum of a column of this name means anything. That of prices or rates does not."""
    return not (is_ratio(name) or _LEVELS.search(spaced(name)))


def write_column(name: str, values: Sequence[Cell], words: Wording, kind: str = "") -> Column:
    """`kind` is DuckDB's type, where it is known."""
    numbers = {
        index: number for index, value in enumerate(values) if (number := _number(value, kind)) is not None
    }
    cells = _times(values) if kind.startswith("TIMESTAMP") else [_plain(value, words) for value in values]
    if not numbers:
        return Column(name, cells, is_numeric(kind) and not names_things(name))
    is_label = _are_labels(name, list(numbers.values()))
    decimals = 0 if is_label else _decimals(name, kind, set(numbers.values()))
    for index, number in numbers.items():
        cells[index] = f"{number:.0f}" if is_label else _rounded(number, decimals)
    is_mixed = not is_numeric(kind) and len(numbers) < sum(value not in (None, "") for value in values)
    return Column(name, cells, not is_label and not is_mixed)


def write_amounts(name: str, values: Sequence[float], words: Wording) -> list[str]:
    """Numbers that are known to be quantities, whatever their column is called."""
    return write_column(f"{name} value", values, words).cells


def spaced(name: str) -> str:
    """A column's name as words: `netSales_EUR` is "net sales eur"."""
    return " ".join(_WORD.sub(r" \g<0> ", name).replace("_", " ").lower().split()).rstrip(" .")


def _number(value: Cell, kind: str) -> Decimal | None:
    if isinstance(value, bool) or value is None:
        return None
    if isinstance(value, str):
        return Decimal(value) if is_numeric(kind) and re.fullmatch(r"-?\d+(\.\d+)?", value) else None
    if isinstance(value, float) and not value.is_integer():
        # A sum of floats is noise past this many digits. Whole units and cents are never among them.
        digits = max(12, len(f"{abs(value):.0f}") + 2)
        number = Decimal(f"{value:.{digits}g}")
    else:
        number = Decimal(repr(value))
    return number if number.is_finite() else None


def _plain(value: Cell, words: Wording) -> str:
    if isinstance(value, bool):
        return words.say("yes" if value else "no")
    return MISSING if value is None else str(value)


def _times(values: Sequence[Cell]) -> list[str]:
    """With seconds if any has them, and fractions if rows differ only by those. The zone is the job's."""
    found = [_TIMESTAMP.fullmatch(str(value)) for value in values]
    seconds = any(time and (time[3] != ":00" or time[4]) for time in found)
    fractions = len({time[0] for time in found if time}) > len({time[0][:19] for time in found if time})
    return [
        f"{time[1]} {time[2]}{time[3] * seconds}{(time[4] or '').rstrip('0') * fractions}"
        if time
        else str(value or MISSING)
        for time, value in zip(found, values, strict=True)
    ]


def _are_labels(name: str, numbers: list[Decimal]) -> bool:
    if any(_places(number) or number < 0 for number in numbers):
        return False
    if names_things(name):
        return True
    if _MONEY.search(spaced(name)) or _AMOUNTS.search(spaced(name)):
        return False
    written = {f"{number:.0f}" for number in numbers}
    # With no word to go by: amounts vary, while serial numbers are large and lie close together.
    low, high = min(numbers), max(numbers)
    is_serial = 999 < low < high <= low + max(low / 100, Decimal(5 * len(numbers)))
    return is_serial or all(map(_CALENDAR.fullmatch, written))


def _places(number: Decimal) -> int:
    return max(0, -int(number.normalize(_EXACT).as_tuple().exponent))


def _decimals(name: str, kind: str, numbers: set[Decimal]) -> int:
    """All that were written, if they are few. Of computed ones, enough to tell the rows apart."""
    exact = max(map(_places, numbers))
    if exact <= _MOST_DECIMALS:
        declared = _NUMERIC_TYPE.fullmatch(kind)
        has_cents = (declared and declared["scale"] == "2") or (exact and _MONEY.search(spaced(name)))
        return max(exact, 2) if has_cents else exact
    least = 2 if max(map(abs, numbers)) >= 1 else 3
    large = [number for number in numbers if number.adjusted() >= -1]  # Smaller ones get their own digits.
    apart = (
        decimals
        for decimals in range(least, least + 3)
        if len({_round(number, decimals) for number in large}) == len(large)
    )
    return next(apart, least)


def _round(number: Decimal, decimals: int) -> Decimal:
    return number.quantize(Decimal(1).scaleb(-decimals), context=_EXACT)


def _rounded(number: Decimal, decimals: int) -> str:
    """Never so that a little reads as none, or nearly all as all."""
    if number and not -9 <= number.adjusted() <= 39:
        return f"{number:.3g}"
    if _places(number) > decimals:
        decimals = min(max(decimals, 1 - number.adjusted()), _places(number))
    while _places(number) > decimals and abs(_round(number, decimals)) in (1, 100):
        decimals += 1
    return f"{_round(number, decimals) if number else _round(Decimal(0), decimals):,f}"
