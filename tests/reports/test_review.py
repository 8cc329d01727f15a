from datetime import timedelta

import pytest

from prefect_digest.errors import DigestError
from prefect_digest.ledger import drafts
from prefect_digest.memory.lifecycle import tell
from prefect_digest.records import Claim
from prefect_digest.reports.rendering import render
from prefect_digest.reports.review import write_review
from prefect_digest.reports.writing import write
from tests.support.stories import FARES, NOW, every_form, fares, item, job, many, storm, story

REVIEW = job(name="harbour-week", review="harbour-news")
CORRECTED = FARES.replace("12", "9")
DAY = timedelta(days=1)


def deliver(ledger, at, *stories):
    with ledger.writing() as connection:
        tell(connection, write(job(), ledger, f"r{at:%d%H}", list(stories), [], at), at)


def keep(ledger, report, state):
    draft = drafts.Draft(
        id=report.id,
        job=report.job,
        run_id=report.id,
        state=state,
        drafted_at=report.created,
        clock_offset=0,
        expires_at=report.created + DAY,
        report=report,
        message=render(REVIEW, report),
        recipients=[],
        confidence=drafts.Confidence(value=1, reasons=[]),
    )
    with ledger.writing() as connection:
        drafts.add(connection, draft)


@pytest.fixture
def week(ledger):
    source = item("fares-again", "Ferry fare rise trimmed", CORRECTED)
    fact = Claim(text=CORRECTED, quote=CORRECTED, url=source.url)
    deliver(ledger, NOW - 9 * DAY, *many(1))
    deliver(ledger, NOW - 5 * DAY, storm(), fares())
    deliver(ledger, NOW - 2 * DAY, story(source, id="fares", kind="update", new_facts=[fact]))


def test_a_review_tells_each_story_of_the_week_once_with_a_chart(ledger, week):
    report = write_review(REVIEW, ledger, "w1", NOW)
    assert [each.id for each in report.stories] == ["fares", "storm"]
    message = render(REVIEW, report)
    assert message.title == "Harbour week · 3 Mar – 10 Mar 2027"
    assert message.markdown.index(FARES) < message.markdown.index(CORRECTED)
    assert all("New — 5 Mar: 2. Update — 8 Mar: 1." in form for form in every_form(message))
    assert "| Ferry fare rise trimmed | · | · | ● | · | · | ○ | · | · |" in message.markdown
    assert message.html.count("<img ") == message.html.count('src="data:image/png;base64,') == 1


def test_a_short_review_keeps_the_latest_word(ledger, week):
    short = job(name="harbour-week", review="harbour-news", length="short")
    assert [claim.text for claim in write_review(short, ledger, "w1", NOW).stories[0].claims] == [CORRECTED]


def test_a_dropped_story_leaves_the_chart(ledger, week):
    report = write_review(REVIEW, ledger, "w1", NOW)
    message = render(REVIEW, report.model_copy(update={"stories": report.stories[1:]}))
    assert "![New — 5 Mar: 1.](" in message.markdown
    assert not any("Ferr" in form for form in every_form(message))


@pytest.mark.parametrize(("state", "next_stories"), [("delivered", 1), ("rejected", 1), ("waiting", 3)])
def test_nothing_is_reviewed_twice(ledger, week, state, next_stories):
    keep(ledger, write_review(REVIEW, ledger, "w1", NOW), state)
    assert write_review(REVIEW, ledger, "w2", NOW + DAY / 2) is None
    deliver(ledger, NOW + DAY, many(2)[1])
    assert len(write_review(REVIEW, ledger, "w3", NOW + DAY).stories) == next_stories


def test_a_misspelt_job_is_not_a_quiet_week(ledger, week):
    with pytest.raises(DigestError, match="harbor-news"):
        write_review(job(name="w", review="harbor-news"), ledger, "w1", NOW)
    report = write_review(job(name="w", review=["harbour-news", "harbor-news"]), ledger, "w1", NOW)
    assert [failure.source for failure in report.failures] == ["harbor-news"]
