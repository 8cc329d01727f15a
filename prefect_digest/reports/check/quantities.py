"""The numbers, versions, dates and times in a text, and whether one supports another."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal

from prefect_digest.numerals import NUMERAL, ORDINALS, value_of

# Each dimension's units, by their size.
_UNIT_TABLE = {
    "percent": {"1": "%|percent|per cent|pct|prozent", "10": "成(?![为本立功员])"},
    "points": {"1": "percentage points?|个百分点|個百分點", "0.01": "basis points?|bps|个基点"},
    "dollar": {"1": r"(?:US)?\$|USD|(?:US )?dollars?|美元|美金", "0.01": "cents?|美分"},
    "euro": {"1": "€|EUR|euros?|欧元|歐元"},
    "pound": {"1": "£|GBP|pounds?|lbs?|英镑|英鎊|磅"},
    "yuan": {"1": "RMB|CNY|yuan|元人民币|人民币|元"},
    "yen": {"1": "JPY|yen|日元|日圓"},
    "length": {
        "1000": "km|kilomet(?:er|re)s?|公里|千米",
        "1609.344": "miles?|英里",
        "1": "met(?:er|re)s?|米|公尺",
        "0.3048": "feet|foot|ft|英尺",
        "0.0254": "inch(?:es)?|英寸",
        "0.01": "cm|centimet(?:er|re)s?|厘米",
        "0.001": "mm|millimet(?:er|re)s?|毫米",
    },
    "mass": {"1000": "tonnes?|tons?|吨|噸", "1": "kg|kilograms?|公斤|千克", "0.001": "grams?|克"},
    "power": {"1e9": "GW|gigawatts?|吉瓦", "1e6": "MW|megawatts?|兆瓦", "1e3": "kW|kilowatts?|千瓦"},
    "data": {"1e12": "TB|terabytes?", "1e9": "GB|gigabytes?", "1e6": "MB|megabytes?", "1e3": "KB|kilobytes?"},
    "seconds": {
        "604800": "weeks?|周|个?星期",
        "86400": "days?|天",
        "3600": "hours?|个?小时|小時",
        "60": "minutes?|分钟|分鐘",
        "1": "seconds?|秒",
        "0.001": "ms|milliseconds?|毫秒",
    },
    "months": {"120": "decades?", "12": "years?|周年|年|岁|歲", "1": "months?|个月|個月"},
}
_UNITS = [
    (re.compile(names, re.IGNORECASE), dimension, Decimal(size))
    for dimension, sizes in _UNIT_TABLE.items()
    for size, names in sizes.items()
]
_MUST_BE_STATED = {"percent", "points", "dollar", "euro", "pound", "yuan", "yen"}
CALENDAR = {"date", "month", "weekday", "time", "day of month"}
_NEVER_BARE = {*CALENDAR, "version", "crowd", "percent", "points"}
_UNIT = "|".join(pattern.pattern for pattern, _, _ in _UNITS)
_AMOUNT = re.compile(
    r"(?P<minus>(?<![A-Za-z0-9%)])[-−](?=[$€£]?\d))?"
    r"(?P<before>(?:US)?\$|[€£]|\b(?:USD|EUR|GBP|RMB|CNY) ?|百分之|第)?"
    rf"(?P<numeral>{NUMERAL})(?P<suffix>st|nd|rd|th)?(?:[多余]?[- ]?(?P<after>{_UNIT})(?![a-z]))?",
    re.IGNORECASE,
)
_COUNTED = re.compile("[多余]?[人名位家个個项次条件起例辆架艘台座所只支场届倍款种国份户层批轮岁枚篇部套张笔]")
_THINGS = re.compile(" [A-Za-z]|[人名位家个個]")
# After one of these, 3 means "third".
_RANK = re.compile(r"(?i)(?:#|\b(?:no\.?|number|phase|stage|round|game|day|week|grade|season|part) ?)$")
_RANGE = re.compile(r"\s?(?:[-–~至到]|to|and|or)\s?")
_ROUGHLY = re.compile(
    r"(?i)(?:about|around|roughly|approximately|some|nearly|almost|close to|over|more than|under"
    r"|约|近|超过?|逾|~)\s?$"
)

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)}|(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\b\.?)(?![a-z])"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?(?![\d%:]|[.,]\d{1,3}(?!\d))"
_HAN = r"(?:\d{1,2}|[一二三四五六七八九十]{1,3})"
_DATES = [
    re.compile(pattern)
    for pattern in (
        r"(?<![\d.])(?P<year>(?:19|20)\d\d)[-/](?P<month>[01]?\d)[-/](?P<day>[0-3]?\d)(?!\d)",
        rf"(?<![A-Za-z]){_MONTH} {_DAY}",
        rf"(?<![\d.,]){_DAY}\.? (?:of )?{_MONTH}",
        rf"(?<!\d)(?P<month>{_HAN}) ?月 ?(?:(?P<day>{_HAN}) ?[日号])?",
        rf"(?<![A-Za-z])(?!May)(?<!Theresa ){_MONTH}",
        r"(?:(?<=\b[Ii]n )|(?<=\bof )|(?<=ince )|(?<=ntil )|(?<=last )|(?<=next )|(?<=\bby )|(?<=from )"
        r"|(?<=mid-)|(?<=late )|(?<=early )|(?=May \d{4}))(?P<month>May)\b",
        r"(?<![\d.])(?P<day>[0-3]?\d) ?日(?![元圓])",
    )
]
_WEEKDAY = re.compile(rf"({'|'.join(_WEEKDAYS)})s?|(?:周|週|星期)([一二三四五六日])")
_TIMES = [
    re.compile(pattern)
    for pattern in (
        r"(?i)(?<![\d.:])(?P<hour>\d{1,2})(?:[:.](?P<minute>\d\d))? ?(?P<half>[ap])\.?m\b",
        r"(?P<half>上午|早上|凌晨|清晨|下午|晚上?|傍晚)? ?"
        r"(?<![\d.])(?P<hour>[0-2]?\d) ?(?:[点时]|:(?=\d\d(?!\d)))"
        r"(?:(?P<minute>[0-5]?\d)分?|(?P<thirty>半))?",
    )
]
_VERSION = re.compile(r"(?<![\d.])(?:(?<![A-Za-z])[vV])?(\d{1,9}(?:\.\d{1,9}){2,5})")
_QUARTER = re.compile(r"(?<![A-Za-z])Q([1-4])(?!\d)|第?([一二三四1-4])季度")
_MULTIPLES = re.compile(
    r"(?i)\b(?:(doubl(?:e[ds]?|ing)|twice)|(tripl(?:e[ds]?|ing))|(half|halved))\b"
    r"|(翻[倍番])|(一半|减半)"
)
_CROWDS = re.compile(
    r"(?i)\b(?:(dozens|scores\ of)|(hundreds)|(thousands)|(millions)|(billions))\b"
    r"|数(?:(十)|(百)|(千|十?万)|([百千]万)|(十?亿))(?![万亿])"
)


@dataclass(frozen=True)
class Quantity:
    start: int
    end: int
    value: Decimal
    dimension: str = ""
    size: Decimal = Decimal(1)
    """Of its unit, within the dimension."""
    spelling: str = ""
    """Set where the digits matter and not the value: version 3.10 is not version 3.1."""
    negative: bool = False
    rough: bool = False
    implied: bool = False
    """It may be no number at all, like "one" or 十 in 十分. It can give support, but needs none."""
    ordinal: bool = False
    """It says which, as a day of the month or a quarter does too."""
    counts: bool = False
    """It says how many of what follows."""

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end


def quantities(text: str) -> list[Quantity]:
    """In the order of the text, which must be NFKC-normalised."""
    found: list[Quantity] = []
    for reader in (_versions, _dates, _weekdays, _times, _set_phrases, _amounts):
        for batch in reader(text):
            start, end = batch[0].span
            if "\0" not in text[start:end]:
                found += batch
                text = text[:start] + "\0" * (end - start) + text[end:]
    return sorted(found, key=lambda quantity: quantity.start)


def _versions(text: str) -> Iterator[list[Quantity]]:
    for match in _VERSION.finditer(text):
        yield [Quantity(*match.span(), Decimal(0), "version", spelling=match[1])]


def _dates(text: str) -> Iterator[list[Quantity]]:
    for match in (match for pattern in _DATES for match in pattern.finditer(text)):
        parts, span = match.groupdict(), match.span()
        name = parts.get("month") or "0"
        named = [number for number, month in enumerate(_MONTHS, 1) if month[:3] == name[:3]]
        month = Decimal(named[0]) if named else value_of(name)
        day = value_of(parts.get("day") or "0")
        if month and day:
            batch = [
                Quantity(*span, month * 100 + day, "date"),
                Quantity(*span, month, "month", implied=True),
                Quantity(*span, day, "day of month", implied=True, ordinal=True),
            ]
        else:
            batch = [Quantity(*span, month or day, "month" if month else "day of month", ordinal=True)]
        yield batch + ([Quantity(*span, Decimal(parts["year"]))] if parts.get("year") else [])


def _weekdays(text: str) -> Iterator[list[Quantity]]:
    for match in _WEEKDAY.finditer(text):
        day = _WEEKDAYS.index(match[1]) if match[1] else "一二三四五六日".index(match[2])
        yield [Quantity(*match.span(), Decimal(day), "weekday")]


def _times(text: str) -> Iterator[list[Quantity]]:
    for match in (match for pattern in _TIMES for match in pattern.finditer(text)):
        hour, half = int(match["hour"]), (match["half"] or "").lower()
        if half and hour <= 12:
            hour = hour % 12 + 12 * (half in ("p", "下午", "晚", "晚上", "傍晚"))
        minute = int(match["minute"] or 0) + 30 * match[0].endswith("半")
        start = match.start("half" if half and not half.isascii() else "hour")
        yield [Quantity(start, match.end(), Decimal(hour * 60 + minute), "time")]


def _set_phrases(text: str) -> Iterator[list[Quantity]]:
    for match in _QUARTER.finditer(text):
        yield [Quantity(*match.span(), value_of(match[1] or match[2]), ordinal=True)]
    for match in _MULTIPLES.finditer(text):
        if not re.match(rf"(?i) a (?:{NUMERAL}|\w+illion)", text[match.end() :]):
            half = match.lastindex in (3, 5)
            value = Decimal(50 if half else 3 if match.lastindex == 2 else 2)
            yield [Quantity(*match.span(), value, "percent" if half else "")]
    for match in _CROWDS.finditer(text):
        power = (1, 2, 3, 6, 9)[((match.lastindex or 1) - 1) % 5]
        yield [Quantity(*match.span(), Decimal(10**power), "crowd")]


def _amounts(text: str) -> Iterator[list[Quantity]]:
    amounts = [_amount(match) for match in _AMOUNT.finditer(text)]
    for amount, following in zip(amounts, [*amounts[1:], None], strict=False):
        # In "3 to 5%", the unit belongs to both.
        if following and not amount.dimension and _RANGE.fullmatch(text, amount.end, following.start):
            shared = replace(amount, dimension=following.dimension, size=following.size, spelling="")
            yield [shared, replace(amount, implied=True)]
        else:
            yield [amount]


def _amount(match: re.Match[str]) -> Quantity:
    text, numeral, before = match.string, match["numeral"].lower(), (match["before"] or "").strip()
    unit = "%" if before == "百分之" else before.strip("第") or match["after"] or ""
    dimension, size = next(
        ((dimension, size) for names, dimension, size in _UNITS if names.fullmatch(unit)), ("", Decimal(1))
    )
    value = value_of(numeral)
    if (unit == "年" and value > 1000) or numeral in ORDINALS:
        dimension, size = "", Decimal(1)
    in_characters = not numeral[0].isascii()
    counted = bool(unit or before or len(numeral) > 2 or _COUNTED.match(text, match.end()))
    implied = (in_characters and not counted) or (numeral in ("one", "一") and not unit and before != "第")
    implied |= numeral == "一" and text.endswith(tuple("这那每同"), 0, match.start())
    ordinal = bool(match["suffix"]) or before == "第" or numeral.endswith(tuple(ORDINALS))
    preceding = text[max(0, match.start() - 16) : match.start()]
    return Quantity(
        *match.span(),
        value,
        dimension,
        size,
        spelling=numeral if not unit and re.fullmatch(r"\d+\.\d*[1-9]0*", numeral) else "",
        negative=bool(match["minus"]),
        rough=bool(_ROUGHLY.search(preceding) or re.search("[多余]", text[match.start() : match.end() + 1])),
        implied=implied,
        ordinal=ordinal,
        counts=not (ordinal or unit or _RANK.search(preceding)) and bool(_THINGS.match(text, match.end())),
    )


def supports(given: Quantity, stated: Quantity) -> bool:
    """Whether the evidence's quantity bears out the claim's, in whatever format or unit. Signs aside."""
    if (given.ordinal and stated.counts) or (given.counts and stated.ordinal):
        return False  # A third party is not three people.
    dimensions = {given.dimension, stated.dimension}
    if stated.dimension == "crowd" and given.dimension in ("", "dollar", "euro", "pound", "yuan"):
        return 2 * stated.value <= given.value < (10 if stated.value < 1000 else 1000) * stated.value
    if len(dimensions) > 1:
        lenient = dimensions == {"", "day of month"}
        if not lenient and ("" not in dimensions or dimensions & _NEVER_BARE):
            return False
        if stated.dimension in _MUST_BE_STATED:
            return False
        return given.value == stated.value or (stated.rough and _rounds_to(given.value, stated.value))
    if given.spelling and stated.spelling and not (stated.rough and given.value != stated.value):
        return given.spelling == stated.spelling
    converted = given.value * given.size / stated.size
    may_round = stated.rough or given.size != stated.size or stated.value >= 10**6
    return converted == stated.value or (may_round and _rounds_to(converted, stated.value))


def _rounds_to(exact: Decimal, rounded: Decimal) -> bool:
    last_digit = Decimal(10) ** int(rounded.normalize().as_tuple().exponent)
    return abs(exact - rounded) <= min(last_digit / 2, exact / 20)
