"""How far a report can be trusted without a reader, from evidence alone."""

from collections.abc import Sequence

from prefect_digest.ledger.drafts import Confidence
from prefect_digest.records import Report

# What a report keeps when no story in it has a second outlet.
_UNCORROBORATED = 0.8


def _of_data(report: Report) -> Confidence:
    """The share of its parts that are fresh, where each failed step counts as one that is not."""
    fresh = sum(not exhibit.stale_since for exhibit in report.exhibits)
    parts = len(report.exhibits) + len(report.failures)
    reasons = [f"{fresh} of {len(report.exhibits)} parts have fresh data"]
    reasons += [f"steps that failed: {len(report.failures)}"] if report.failures else []
    return Confidence(value=100 * fresh // parts / 100 if parts else 1, reasons=reasons)


def confidence_of(report: Report, sources: Sequence[str]) -> Confidence:
    """The product of three shares: claims that passed the check, sources that answered, and corroboration."""
    if report.action:
        return Confidence(value=1, reasons=["this is the exact call"])
    if not report.stories:
        return _of_data(report)
    written = report.claims_passed + report.claims_replaced + report.claims_dropped
    checked = report.claims_passed / written if written else 1.0
    failed = len({failure.source for failure in report.failures} & set(sources))
    answered = 1 - failed / len(sources) if sources else 1.0
    featured = [story for story in report.stories if story.featured] or report.stories
    corroborated = sum(len({item.outlet for item in story.items}) > 1 for story in featured)
    corroboration = _UNCORROBORATED + (1 - _UNCORROBORATED) * corroborated / max(len(featured), 1)
    reasons = [
        f"{report.claims_passed} of {written} claims passed the check"
        if written
        else "every claim is its source's own sentence",
        f"{corroborated} of {len(featured)} main stories have a second outlet",
    ]
    if sources:
        reasons.append(f"{len(sources) - failed} of {len(sources)} sources answered")
    # Rounded down, so that rounding never lifts a report over a threshold.
    return Confidence(value=int(checked * answered * corroboration * 100 + 1e-9) / 100, reasons=reasons)
