"""A review's charts: a picture of its stories by day, and a grid of those that developed."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta, tzinfo
from functools import lru_cache
from math import ceil

from prefect_digest.records import Report
from prefect_digest.reports.headlines import headline
from prefect_digest.reports.markup import escape_markdown, image
from prefect_digest.reports.plots.plot import Plot, Series, in_words
from prefect_digest.reports.wording import Wording
from prefect_digest.text import shorten

NEW_BLOCK, UPDATE_BLOCK = "█", "░"
EMPTY_MARK = "·"
WIDEST_BAR = 16
_TIMELINE_ROWS = 8


@dataclass(frozen=True)
class Day:
    date: str
    weekday: str
    number: int
    new: int
    updates: int
    bar: str


@dataclass(frozen=True)
class Track:
    title: str
    marks: list[str]
    """One for each day."""


def _dates(report: Report, zone: tzinfo) -> list[date]:
    if report.since is None:
        return []
    first, last = report.since.astimezone(zone).date(), report.created.astimezone(zone).date()
    return [first + timedelta(days=offset) for offset in range((last - first).days + 1)]


def days_of(report: Report, zone: tzinfo, words: Wording) -> list[Day]:
    """How many stories and updates were told on each day of the period."""
    counts = Counter(
        (telling.at.astimezone(zone).date(), telling.kind)
        for story in report.stories
        for telling in story.tellings
    )
    rows = [(day, counts[day, "new"], counts[day, "update"]) for day in _dates(report, zone)]
    busiest = max((new + updates for _, new, updates in rows), default=0) or 1
    # Whole blocks for each story keep small counts in exact proportion.
    scale = WIDEST_BAR // busiest or WIDEST_BAR / busiest
    return [
        Day(
            words.day(day),
            words.weekday(day),
            day.day,
            new,
            updates,
            NEW_BLOCK * ceil(new * scale) + UPDATE_BLOCK * ceil(updates * scale),
        )
        for day, new, updates in rows
    ]


def chart_of(report: Report, zone: tzinfo, words: Wording) -> str:
    """Markdown for a picture of `days_of`. Empty unless the report is a review."""
    days = days_of(report, zone, words)
    if not any(day.new or day.updates for day in days):
        return ""
    series = (
        Series(words.say("new_stories"), tuple(day.new or None for day in days)),
        Series(words.say("update"), tuple(day.updates or None for day in days)),
    )
    ticks = tuple(words.short_day(day) for day in _dates(report, zone))
    return _drawn(
        Plot("stacked", tuple(day.date for day in days), series, tuple(range(len(days))), ticks), words
    )


@lru_cache(maxsize=1)
def _drawn(plot: Plot, words: Wording) -> str:
    from prefect_digest.reports.plots.drawing import draw

    picture = draw(plot, words)
    return image(picture.png, in_words(plot, words)) + f"\n\n*{escape_markdown(picture.key)}*" * bool(
        picture.key
    )


def timeline_of(report: Report, zone: tzinfo) -> list[Track]:
    """For the stories that were told more than once, the days on which they were."""
    tracks = []
    for story in [story for story in report.stories if len(story.tellings) > 1][:_TIMELINE_ROWS]:
        marks = {
            telling.at.astimezone(zone).date(): "●" if telling.kind == "new" else "○"
            for telling in reversed(story.tellings)
        }
        title = escape_markdown(shorten(headline(story.title), 60))
        tracks.append(Track(title, [marks.get(day, EMPTY_MARK) for day in _dates(report, zone)]))
    return tracks
