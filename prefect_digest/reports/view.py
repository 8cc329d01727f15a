"""What a template sees. Every string here is finished Markdown, so no template can unescape a source."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from prefect_digest.records import Claim, Item, Report, Story
from prefect_digest.reports.actions import action_view
from prefect_digest.reports.exhibits import Edition, by_step, number, view_of
from prefect_digest.reports.headlines import headline
from prefect_digest.reports.markup import code, escape_markdown, link, web_address
from prefect_digest.reports.review_charts import chart_of, days_of, timeline_of
from prefect_digest.reports.settings import ReportSettings
from prefect_digest.reports.wording import Wording
from prefect_digest.text import one_line, shorten

LISTED_IN_MESSAGES = 5
_OUTLETS_NAMED = 6
_LONGEST_ERROR = 400


@dataclass(frozen=True)
class _Origin:
    url: str
    outlet: str
    time: str
    link: str
    citation: str


@dataclass(frozen=True)
class ItemView(_Origin):
    title: str


@dataclass(frozen=True)
class ClaimView(_Origin):
    text: str
    quote: str
    unverified: bool
    """A translation that the check could not compare with its quote."""


@dataclass(frozen=True)
class StoryView:
    id: str
    kind: str
    featured: bool
    title: str
    url: str
    link: str
    citation: str
    claims: list[ClaimView]
    facts: list[ClaimView]
    """The claims that are neither disputed nor the headline over again."""
    disputed: list[ClaimView]
    earlier: str
    earlier_time: str
    comment: str
    items: list[ItemView]
    other_outlets: list[ItemView]
    more_outlets: int


def outlet_name(source: Item | Claim) -> str:
    """Who published it. A local file goes by its name: its folder is no business of the readers."""
    if address := web_address(source.url):
        return one_line(source.outlet or urlsplit(address).hostname or "").removeprefix("www.")
    if source.url.startswith(("file:", "/")):
        return PurePosixPath(unquote(source.url)).name
    return one_line(source.outlet)


@dataclass(frozen=True)
class _Viewer:
    words: Wording
    today: datetime

    def origin(self, source: Item | Claim) -> dict[str, str]:
        outlet = shorten(outlet_name(source), 60) or self.words.say("unnamed")
        time = self.words.moment(source.published, self.today)
        linked = link(outlet, source.url)
        return {
            "url": web_address(source.url),
            "outlet": escape_markdown(outlet),
            "time": time,
            "link": linked,
            "citation": f"{linked}{self.words.say('comma')}{time}",
        }

    def claim(self, claim: Claim) -> ClaimView:
        return ClaimView(
            text=escape_markdown(claim.text),
            quote=escape_markdown(claim.quote),
            unverified=claim.unverified,
            **self.origin(claim),
        )

    def story(self, story: Story) -> StoryView:
        facts = [
            claim
            for claim in story.claims
            if not claim.disputed and one_line(claim.text) != one_line(story.title)
        ]
        disputed = [claim for claim in story.claims if claim.disputed]
        sources: list[Item | Claim] = [*story.items[:1], *story.claims[:1]]
        lead = sources[0] if sources else Item(url="", title="")
        title = headline(story.title, outlet_name(lead)) or self.words.say("untitled")
        items = [ItemView(title=escape_markdown(item.title), **self.origin(item)) for item in story.items]
        shown: list[Item | Claim] = [*facts, *disputed]
        cited = {self.origin(source)["outlet"] for source in shown or [lead]}
        others = list({item.outlet: item for item in reversed(items) if item.outlet not in cited}.values())
        return StoryView(
            id=escape_markdown(story.id),
            kind=story.kind,
            featured=story.featured,
            title=escape_markdown(title),
            url=web_address(lead.url),
            link=link(title, lead.url),
            citation=self.origin(lead)["citation"],
            claims=[self.claim(claim) for claim in story.claims],
            facts=[self.claim(claim) for claim in facts],
            disputed=[self.claim(claim) for claim in disputed],
            earlier=escape_markdown(shorten(story.earlier.text, 240)) if story.earlier else "",
            earlier_time=self.words.day(story.earlier.told_at.astimezone(self.today.tzinfo))
            if story.earlier
            else "",
            comment=escape_markdown(story.comment),
            items=items,
            other_outlets=others[::-1][:_OUTLETS_NAMED],
            more_outlets=max(0, len(others) - _OUTLETS_NAMED),
        )


def file_stem(job: ReportSettings, report: Report) -> str:
    """The name of the report's files, which sort by date."""
    safe_id = "".join(filter(str.isalnum, report.id))
    return f"{report.created.astimezone(job.zone):%Y-%m-%d-%H%M}-{safe_id}"


def _colophon(job: ReportSettings, report: Report, words: Wording, full: bool) -> str:
    sentences = [
        words.say("model_failed", model=failure.source, error=shorten(failure.error, _LONGEST_ERROR))
        for failure in report.model_failures
    ]
    if report.claims_passed:
        sentences.append(words.say("written_by", model=report.writer))
    elif report.stories and not job.review:
        sentences.append(words.say("quoted"))
    if report.claims_replaced:
        sentences.append(words.say("replaced", count=report.claims_replaced))
    if report.claims_dropped:
        sentences.append(words.say("dropped", count=report.claims_dropped))
    if report.untranslated and full:
        sentences.append(words.say("untranslated", count=report.untranslated))
    sentences.append(words.say("zone", zone=job.timezone))
    return escape_markdown(words.say("space").join(sentences))


def _staleness(report: Report, words: Wording, today: datetime) -> str:
    stale = [(each.stale_since, each.title or each.step) for each in report.exhibits if each.stale_since]
    if not stale:
        return ""
    titles = words.say("and").join(dict.fromkeys(title for _, title in stale))
    return escape_markdown(words.say("stale_parts", time=words.clock(min(stale)[0], today), titles=titles))


def variables(job: ReportSettings, report: Report, edition: Edition) -> dict[str, Any]:
    """The names that a template may use. Mail and chat get only a few of the listed stories."""
    full, kind = edition in ("file", "approval"), getattr(job, "kind", "brief")
    words, today = Wording(job.language), report.created.astimezone(job.zone)
    viewer = _Viewer(words, today)
    featured = [story for story in report.stories if story.featured]
    listed = [story for story in report.stories if not story.featured]
    shown = listed if full else listed[:LISTED_IN_MESSAGES]
    kinds = Counter(story.kind for story in report.stories)
    counts = {"new": kinds["new"], "updates": kinds["update"]} if kind != "agent" else {}
    counts["failed" if kind == "brief" else "steps_failed"] = len(report.failures)
    tally = [words.say(key, count=count) for key, count in counts.items() if count]
    verdict = [escape_markdown(words.known(f"outcome_{report.outcome}", report.outcome))]
    exhibits = [view_of(exhibit, edition, words, today) for exhibit in report.exhibits]
    since = (report.since or report.created).astimezone(job.zone)
    return {
        "title": escape_markdown(job.heading),
        "job": escape_markdown(job.name),
        "topic": escape_markdown(job.topic or ""),
        "language": job.language,
        "date": words.day(today, year=True),
        "since": words.day(since, year=since.year != today.year),
        "created": today,
        "tally": " · ".join(filter(None, verdict + tally)),
        "time": f"{today:%H:%M}",
        "kind": kind,
        "exhibits": exhibits,
        "steps": by_step(report.exhibits, exhibits, job.step_ids),
        "stale": _staleness(report, words, today),
        "alert": report.alert or "",
        "condition": report.condition and code(one_line(report.condition)),
        "outcome": escape_markdown(report.outcome),
        "action": report.action and action_view(report.action, words),
        "number": lambda value: number(value, words),
        "total": len(report.stories),
        "note": [escape_markdown(line) for line in report.note.splitlines() if one_line(line)],
        "summary": [viewer.claim(story.summary) for story in featured if story.summary],
        "stories": [viewer.story(story) for story in featured],
        "listed": [viewer.story(story) for story in shown],
        "more": len(listed) - len(shown),
        "report_url": web_address(f"{job.archive_url}{file_stem(job, report)}.html")
        if job.archive_url
        else "",
        "failures": [
            {
                "source": escape_markdown(failure.source),
                "error": escape_markdown(shorten(failure.error, _LONGEST_ERROR)),
            }
            for failure in report.failures
        ],
        "colophon": _colophon(job, report, words, full),
        "days": days_of(report, job.zone, words),
        "chart": chart_of(report, job.zone, words) if job.review else "",
        "timeline": timeline_of(report, job.zone),
        "full": full,
        "say": words.say,
    }
