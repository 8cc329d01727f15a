"""The writer against a real model that writes badly. `.ci/small-model` installs it."""

import pytest

from prefect_digest import models
from prefect_digest.records import Report
from prefect_digest.reports.check import faults
from prefect_digest.reports.rendering import render
from prefect_digest.reports.writing import write
from tests.support.small_model import serving
from tests.support.stories import NOW, fares, job, storm


@pytest.fixture
def small_model(monkeypatch):
    with serving() as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        yield


def test_however_badly_a_real_model_writes_every_quote_is_in_its_source(ledger, small_model):
    brief = job(model="openai:smollm2", model_timeout="10min")
    assert models.check(brief) == []
    report = write(brief, ledger, "r1", [fares(), storm()], [], NOW)

    assert report.writer == "openai:smollm2", report.model_failures
    assert report.claims_passed + report.claims_replaced > 0
    assert Report.model_validate_json(report.model_dump_json()) == report
    assert [story.id for story in report.stories] == ["fares", "storm"]
    markdown = render(brief, report).markdown
    for story in report.stories:
        sources = {item.url: f"{item.title}\n{item.text}" for item in story.items}
        assert story.claims
        for claim in filter(None, [*story.claims, story.summary]):
            assert claim.quote in sources[claim.url]
            assert claim.text == claim.quote or not faults(claim.text, claim.quote)
            assert f"({claim.url})" in markdown
