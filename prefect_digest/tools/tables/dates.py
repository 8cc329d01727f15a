"""Dates and times as people spell them. Like numbers, they are told by their shapes."""

import re
from typing import NamedTuple

from prefect_digest.tools.tables.names import literal

ORDERS = ("day_first", "month_first", "year_first")
_MONTHS = "january february march april may june july august september october november december"
_OTHER_MONTHS = {"januar": "jan", "jänner": "jan", "februar": "feb", "märz": "mar", "mär": "mar"}
_OTHER_MONTHS |= {"mrz": "mar", "mai": "may", "juni": "jun", "juli": "jul", "sept": "sep"}
_OTHER_MONTHS |= {"oktober": "oct", "okt": "oct", "dezember": "dec", "dez": "dec"}
_IN_ENGLISH = _OTHER_MONTHS | {"上午": "AM", "下午": "PM"}
_MONTH = "|".join([*(f"{month}|{month[:3]}" for month in _MONTHS.split()), *_OTHER_MONTHS])
_SERIAL = re.compile(r"9{5}(?P<fraction>[.,]9+)?")
_GAP = r"[ ,./-]{1,2}"
_TIME = (
    r"(?:(?P<before_time>T|,? +(?:(?P<half_first>[上下]午) ?)?)\d\d?:\d\d"
    r"(?P<seconds>:\d\d(?P<fraction>[.,]\d{1,9})?)?"
    r"(?P<half>\s?[AP]M)?(?P<zone> ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?)?"
)
_DAYS = {
    "year_first": r"(?P<a>9\d{3}|0\d{3}(?=-\d\d-\d\d))(?P<x>[-/.])(?P<b>\d\d?)(?P<y>(?P=x))(?P<c>\d\d?)",
    "han": r"(?P<a>\d{4})(?P<x>年)(?P<b>\d\d?)(?P<y>月)(?P<c>\d\d?)(?P<end>[日号])",
    "open": r"(?P<a>\d\d?)(?P<x>[-/]|\. ?)(?P<b>\d\d?)(?P<y>(?P=x))(?P<c>\d{4}|\d\d)",
    "day_month": rf"(?P<a>\d\d?)(?P<x>{_GAP})(?P<b>{_MONTH})(?P<y>{_GAP})(?P<c>\d{{4}}|\d\d)",
    "month_day": rf"(?P<a>{_MONTH})(?P<x>{_GAP})(?P<b>\d\d?)(?P<y>{_GAP})(?P<c>\d{{4}})",
    "compact": r"(?P<a>9\d{3})(?P<x>)(?P<b>\d\d)(?P<y>)(?P<c>\d\d)",
}
_WEEKDAY = r"(?P<weekday>(?P<day_name>(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]{0,3}day)?),? )?"
_PATTERNS = {kind: re.compile(_WEEKDAY + day + _TIME, re.IGNORECASE) for kind, day in _DAYS.items()}


class Spelling(NamedTuple):
    format: str
    """For strptime."""
    sql_type: str
    is_open: bool = False
    """Whether it depends on the order."""
    foreign: tuple[str, ...] = ()
    """Its words that strptime does not know."""

    def sql(self, cell: str) -> str:
        if not self.format:  # A spreadsheet's count of days. Those of 1954 to 2118 are believed.
            days = f"try_cast(replace({cell}, ',', '.') AS DOUBLE)"
            moment = f"TIMESTAMP '1899-12-30' + to_seconds(round({days} * 86400))"
            return f"if({days} BETWEEN 20000 AND 80000, {moment}, NULL)"
        for word in self.foreign:
            cell = f"regexp_replace({cell}, '{word}', '{_IN_ENGLISH[word]}', 'i')"
        if self.sql_type == "TIMESTAMPTZ":
            cell = f"regexp_replace({cell}, '(Z|UTC|GMT)$', '+00', 'i')"
        if "%n" in self.format:
            cell = f"regexp_replace({cell}, '(:\\d\\d[.,]\\d{{1,6}})\\d*', '\\1')"
        if "%p" in self.format:
            cell = f"replace({cell}, chr(8239), ' ')"
        return f"try_strptime({cell}, {literal(self.format.replace('%n', '%f'))})"


def parse(shape: str, order: str, *, insisted: bool = False) -> Spelling | None:
    """`insisted`: the job says that it is a date, so 20270102 and the serial 46400 are too."""
    if insisted and (serial := _SERIAL.fullmatch(shape)):
        return Spelling("", "TIMESTAMP" if serial["fraction"] else "DATE")
    kind, match = next(
        ((kind, match) for kind, pattern in _PATTERNS.items() if (match := pattern.fullmatch(shape))),
        ("", None),
    )
    if not match or (kind == "compact" and not insisted):
        return None
    year = "%Y" if len(match["c"]) == 4 else "%y"
    named = match["a" if kind == "month_day" else "b"].lower()
    month = "%B" if len(_IN_ENGLISH.get(named, named)) > 3 else "%b"
    parts = {"day_month": ("%d", month, year), "month_day": (month, "%d", year)}.get(kind, ("%Y", "%m", "%d"))
    if kind == "open":
        is_version = match["x"] == "." and year == "%y" and len(match["a"] + match["b"]) < 4
        if (is_version and not insisted) or (order == "year_first" and (year == "%Y" or len(match["a"]) < 2)):
            return None
        parts = dict(zip(ORDERS, [("%d", "%m", year), ("%m", "%d", year), ("%y", "%m", "%d")], strict=True))[
            order
        ]
    day = f"{parts[0]}{match['x']}{parts[1]}{match['y']}{parts[2]}{match.groupdict().get('end', '')}"
    if name := match["day_name"]:
        day = match["weekday"].replace(name, "%A" if len(name) > 3 else "%a") + day
    sql_type = "TIMESTAMPTZ" if match["zone"] else "TIMESTAMP" if match["before_time"] else "DATE"
    foreign = tuple(word for word in (named, match["half_first"]) if word in _IN_ENGLISH)
    return Spelling(day + _time(match), sql_type, kind == "open", foreign)


def _time(match: re.Match[str]) -> str:
    if not match["before_time"]:
        return ""
    fraction, half, zone = match["fraction"], match["half"], match["zone"]
    return "".join(
        [
            re.sub("[上下]午", "%p", match["before_time"])
            + ("%I:%M" if half or match["half_first"] else "%H:%M"),
            ":%S" if match["seconds"] else "",
            fraction[0] + ("%n" if len(fraction) > 7 else "%f") if fraction else "",
            (" %p" if len(half) > 2 else "%p") if half else "",
            (" %z" if zone[0] == " " else "%z") if zone else "",
        ]
    )


def given(strptime_format: str) -> Spelling:
    has_time = re.search(r"%-?[HI]", strptime_format)
    sql_type = "TIMESTAMPTZ" if "%z" in strptime_format else "TIMESTAMP" if has_time else "DATE"
    return Spelling(strptime_format, sql_type)


def is_serial(shape: str) -> bool:
    return bool(_SERIAL.fullmatch(shape))


def is_plain(shape: str) -> bool:
    """Whether it can only be meant as a date, unlike the sort code 12-34-56."""
    return bool((spelling := parse(shape, "day_first")) and "%Y" in spelling.format and spelling.is_open)


def is_day_first_by_custom(shape: str) -> bool:
    """Nobody who puts the month first writes 01.02.2027."""
    return bool(re.match(r"\d\d?\. ?\d\d?\. ?\d{4}", shape))
