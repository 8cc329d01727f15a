"""The weekly review: what other jobs told their readers, each story once."""

from datetime import datetime, timedelta

from sqlalchemy import select

from prefect_digest.errors import DigestError
from prefect_digest.ledger import Ledger, jobs
from prefect_digest.ledger.drafts import drafts
from prefect_digest.ledger.stories import entries
from prefect_digest.memory.api import Memory, Told
from prefect_digest.records import Failure, Report, Story, Telling
from prefect_digest.reports.plain import without_repeats
from prefect_digest.reports.settings import ReportSettings
from prefect_digest.reports.writing import polish

_WEEK = timedelta(days=7)
_LONGEST_PERIOD = timedelta(days=31)
_SETTLED = ("approved", "delivered", "rejected")


def write_review(job: ReportSettings, ledger: Ledger, report_id: str, now: datetime) -> Report | None:
    """All that was told since the last review, or in the past week. None if no review lacks any of it."""
    settled, waiting = _last_review(ledger, job.name, _SETTLED), _last_review(ledger, job.name, ("waiting",))
    since = max(settled, now - _LONGEST_PERIOD) if settled else now - _WEEK
    told: list[Told] = []
    failures = []
    for name in dict.fromkeys(job.review):
        memory = Memory(name, ledger=ledger)
        told += memory.told(since, now)
        with ledger.reading() as connection:
            known = jobs.registration(connection, name) or connection.scalar(
                select(entries.c.job).where(entries.c.job == name).limit(1)
            )
        if not known:
            failures.append(Failure(source=name, error="no job of this name has run yet"))
    if len(failures) == len(set(job.review)):
        raise DigestError(f"'review' names {', '.join(job.review)}, but no such job has run yet")
    if not any(waiting is None or each.at > waiting for each in told):
        return None

    histories: dict[str, list[Told]] = {}
    for each in sorted(told, key=lambda each: each.at):
        histories.setdefault(each.story.id, []).append(each)
    ranked = sorted(histories.values(), key=_weight, reverse=True)
    stories = [_retold(job, history, rank < job.max_stories) for rank, history in enumerate(ranked)]
    report = Report(id=report_id, job=job.name, created=now, since=since, stories=stories, failures=failures)
    return polish(job, ledger, report, now)


def _last_review(ledger: Ledger, job: str, states: tuple[str, ...]) -> datetime | None:
    newest = select(drafts.c.report).where(drafts.c.job == job, drafts.c.state.in_(states))
    with ledger.reading() as connection:
        stored = connection.scalar(newest.order_by(drafts.c.drafted_at.desc()).limit(1))
    return Report.model_validate(stored).created if stored else None


def _weight(history: list[Told]) -> tuple[int, float]:
    """A story mattered if it kept coming back, and if many outlets carried it."""
    outlets = {item.outlet or item.url for each in history for item in each.story.items}
    return 2 * len(history) + len(outlets), max(each.story.score for each in history)


def _retold(job: ReportSettings, history: list[Told], featured: bool) -> Story:
    """How it began and where it stands, in the order in which readers heard it."""
    claims = without_repeats(claim for each in history for claim in each.story.claims if not claim.disputed)
    leads = [each.story.claims[0] for each in history if each.story.claims]
    # The latest word comes first: it may correct the rest.
    by_need = list(dict.fromkeys([*leads[-1:], *leads[:1], *reversed(leads), *claims]))
    kept = by_need[: job.facts_per_story if featured else 1]
    in_order = [claim for each in history for claim in each.story.claims if claim in kept]
    return Story(
        id=history[0].story.id,
        title=history[-1].story.title,
        items=list({item.url: item for each in history for item in each.story.items}.values()),
        score=_weight(history)[1],
        featured=featured,
        claims=[claim.model_copy(update={"disputed": False}) for claim in dict.fromkeys(in_order)],
        tellings=[Telling(at=each.at, kind=each.story.kind) for each in history],
    )
