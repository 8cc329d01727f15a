"""Numbers as spreadsheets write them: 1,234.50, 1.234,50 €, (12), 12- or 7%.

A column is judged by the shapes of its values, which shapes.py finds.
"""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from prefect_digest.tools.tables.names import literal
from prefect_digest.tools.tables.staging import decimal_type

MARKS = (".", ",")
LONGEST_EXACT_FRACTION = 9
_CODES = "USD EUR GBP JPY CNY RMB CHF CAD AUD NZD HKD SGD INR KRW BRL MXN SEK NOK DKK PLN CZK ZAR"
_UNIT = rf"(?:US|R|A|C|HK|CN)?[$€£¥￥₹₩₽₺]|{_CODES.replace(' ', '|')}|Fr\.|kr\.?|zł|Kč|元|円"
_MINUS = "-−–"
_SPACE = " \u00a0\u202f\u2009"
_ZERO = re.compile(rf"(?P<before>{_UNIT})[{_SPACE}]*[{_MINUS}]|[{_MINUS}][{_SPACE}]*(?P<after>{_UNIT})")
_NO_CENTS = rf"(\d)[.,][{_MINUS}]{{1,2}}"
_PLAIN = re.compile(r"-?\d+(?:\.\d+)?", re.ASCII)
_CODE = re.compile(r"\D{0,2}0\d.*|\d{16,}|\+\d{8,}|\+\d{1,3}(?: \d+){2,}")
_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
_PHONE = re.compile(r"\d{3}([. ])\d{3}(?:\1\d{3})+")


class Number(NamedTuple):
    whole_digits: int
    scale: int
    unit: str
    has_exponent: bool


@cache
def _pattern(mark: str) -> re.Pattern[str]:
    other, gap, sign = "," if mark == "." else r"\.", f"[{_SPACE}]*", f"[{_MINUS}+]"
    grouped = rf"9\d{{0,2}}(?P<group>{other}|['’{_SPACE}])(?:\d{{3}}(?P=group))*\d{{3}}"
    indian = r"|9\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    return re.compile(
        rf"(?:{sign}|\()?{gap}(?P<before>{_UNIT})?{gap}(?:{sign}|\()?{gap}"
        rf"(?=[{mark}]?\d)(?P<whole>{grouped}{indian}|\d*)(?:[{mark}](?P<fraction>\d+))?"
        rf"(?P<exponent>(?(fraction)[eE][-+]?|[eE][-+])\d{{1,3}})?"
        rf"\)?{gap}(?P<after>{_UNIT}|[%％])?[{_MINUS})]?",
        re.ASCII,
    )


@lru_cache(maxsize=4096)
def parse(shape: str, mark: str) -> Number | None:
    if zero := _ZERO.fullmatch(shape):  # As the accounting format writes it.
        return Number(1, 0, zero["before"] or zero["after"], False)
    shape = re.sub(_NO_CENTS, rf"\1{mark}9", shape) if f"{mark}-" in shape.replace("–", "-") else shape
    match = _pattern(mark).fullmatch(shape)
    if not match or (match["before"] and match["after"]) or shape.count("(") != shape.count(")"):
        return None
    unit = (match["before"] or match["after"] or "").replace("％", "%")
    signs = sum(map(shape.replace(match["exponent"] or "", "", 1).count, f"{_MINUS}+("))
    if signs > 1 or (match["exponent"] and (unit or match["group"] or not shape[-1].isdigit())):
        return None
    whole_digits = sum(map(str.isdigit, match["whole"]))
    return Number(whole_digits, len(match["fraction"] or ""), unit, bool(match["exponent"]))


def fitting(shapes: Mapping[str, int], mark: str) -> dict[str, Number]:
    """Those that are numbers in the column's main unit. A currency may be left out; a per cent sign not."""
    numbers = {shape: number for shape in shapes if (number := parse(shape, mark))}
    units: Counter[str] = Counter()
    for shape, number in numbers.items():
        units[number.unit] += shapes[shape]
    if units["%"] * 2 > units.total():
        return {shape: number for shape, number in numbers.items() if number.unit == "%"}
    currency = next((unit for unit, _ in units.most_common() if unit not in ("", "%")), "")
    return {shape: number for shape, number in numbers.items() if number.unit in ("", currency)}


def is_code(shape: str) -> bool:
    return bool(_CODE.fullmatch(shape))


def are_codes(shapes: Mapping[str, int]) -> bool:
    """Whether reading them as numbers would lose something: 007, a long id, a phone number, an address."""
    return (
        any(map(is_code, shapes))
        or all(_ADDRESS.fullmatch(shape) for shape in shapes)
        or (sum(shapes.values()) > 2 and all(_PHONE.fullmatch(shape) for shape in shapes))
    )


def is_shortened_id(shape: str) -> bool:
    """What a spreadsheet makes of a long id, as in 1.23457E+15."""
    return bool(re.fullmatch(r"9(?:[.,]9{1,5})?E\+99", shape))


def sql_type(numbers: Mapping[str, Number]) -> str:
    """Exact, so that money adds up, unless the values are plainly a program's floats."""
    whole_digits = max((number.whole_digits for number in numbers.values()), default=1)
    scale = max((number.scale + 2 * (number.unit == "%") for number in numbers.values()), default=0)
    are_floats = scale > LONGEST_EXACT_FRACTION and all(
        number.whole_digits + number.scale <= 17 or shape.lstrip("-").startswith("0")
        for shape, number in numbers.items()
    )
    if any(number.has_exponent for number in numbers.values()) or are_floats:
        return "DOUBLE"
    return "BIGINT" if not scale and whole_digits <= 18 else decimal_type(whole_digits, scale)


def sql(cell: str, numbers: Mapping[str, Number], mark: str) -> str:
    """The value of a cell that has one of these shapes."""
    target = sql_type(numbers)
    if all(_PLAIN.fullmatch(shape) for shape in numbers) and (mark == "." or "." not in "".join(numbers)):
        return f"try_cast({cell} AS {target})"
    unit = max(number.unit for number in numbers.values())
    if any(re.search(_NO_CENTS, shape) for shape in numbers):
        cell = f"regexp_replace({cell}, '{_NO_CENTS}', '\\1')"
    bare = f"replace({cell}, {literal(unit)}, '')" if unit else cell
    digits = f"replace(regexp_replace({bare}, '[^0-9{mark}]', '', 'g'), ',', '.')"
    zero = " || '0'" if any(map(_ZERO.fullmatch, numbers)) else ""
    signed = f"if(regexp_matches({cell}, '[{_MINUS}(]'), '-', ''){zero} || {digits}"
    if unit == "%":
        return f"try_cast(try_cast({signed} AS {target}) * 0.01 AS {target})"
    if any(number.has_exponent for number in numbers.values()):
        signed = f"if(regexp_matches({cell}, '\\d[eE]'), translate({cell}, ',−–', '.--'), {signed})"
    return f"try_cast({signed} AS {target})"
