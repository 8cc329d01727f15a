"""The days and periods that a sentence names."""

import re

from prefect_digest.memory import words

MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_DAY = re.compile(
    rf"\b(?P<weekday>{'|'.join(_WEEKDAYS)})\b|(?:周|星期)(?P<chinese>[一二三四五六日天])"
    rf"|\b(?:{MONTH})\.? (\d\d?)(?![\d,.]\d)(?:st|nd|rd|th)?\b|\b(\d\d?)(?:st|nd|rd|th)? (?:{MONTH})\b"
    r"|月(\d\d?)[日号]|\b\d{4}[-/]\d\d?[-/](\d\d?)"
)
_PERIOD = re.compile(
    r"\b(January|February|March|April|June|July|August|September|October|November|December)\b"
    r"|\b([Ff]irst|[Ss]econd|[Tt]hird|[Ff]ourth)[ -][Qq]uarter|(\d\d?月|[一二三四]季度)"
)


def times_in(sentence: str) -> dict[str, set[str]]:
    """The weekdays, days of the month and longer periods that it names."""
    text = words.normal(sentence)
    named: dict[str, set[str]] = {}
    for day in _DAY.finditer(text.lower()):
        if day["weekday"] or day["chinese"]:
            weekday = day["weekday"] or _WEEKDAYS[min("一二三四五六日天".index(day["chinese"]), 6)]
            named.setdefault("weekday", set()).add(weekday)
        else:
            named.setdefault("day", set()).add(day[day.lastindex or 0].lstrip("0"))
    for period in _PERIOD.finditer(text):
        named.setdefault(f"period {period.lastindex}", set()).add(period[period.lastindex or 0].lower())
    return named


def name_other_times(one: str, other: str) -> bool:
    """Whether both name a time of one kind, such as a weekday, and have none of those in common."""
    ours, theirs = times_in(one), times_in(other)
    return any(not ours[kind] & theirs[kind] for kind in ours.keys() & theirs.keys())
