"""An agent's report: the claims that pass the check, under their sources, and the tables that it chose."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prefect_digest.agents import novelty
from prefect_digest.agents.citing import Evidence
from prefect_digest.agents.ending import Ending
from prefect_digest.agents.session import Session
from prefect_digest.agents.transcript import fingerprint
from prefect_digest.records import Claim, Exhibit, Item, Report, Story
from prefect_digest.text import one_line
from prefect_digest.tools.exhibits import exhibit_of


class Written(NamedTuple):
    report: Report | None = None
    """If anything is left to say."""
    dropped: int = 0
    """How many claims were left out."""
    facts: Sequence[novelty.Fact] = ()


def write(evidence: Evidence, ending: Ending, report_id: str) -> Written:
    """A claim that fails gives way to the words that it quoted or retold, if they were really read."""
    session, facts = evidence.session, []
    items: dict[tuple[str, str], Item] = {}
    claims: dict[tuple[str, str], dict[str, Claim]] = defaultdict(dict)
    passed = dropped = 0
    for statement in ending.claims:
        text = one_line(statement.text)
        judged = evidence.judge(text, statement.source, statement.quote)
        passed += not judged.fault
        dropped += judged.passage is None
        if passage := judged.passage:
            source = passage.item.url, passage.item.title
            claim = passage.claim(passage.text if judged.fault else text, session.job.language)
            items.setdefault(source, passage.item)
            claims[source].setdefault(claim.text, claim)
            facts.append(novelty.of_passage(evidence, passage))
    stories = [_story(item, list(claims[source].values())) for source, item in items.items()]
    exhibits = list(_exhibits(session, evidence, ending.tables))
    if not stories and not exhibits:
        return Written(dropped=dropped)
    facts += [novelty.of_table(evidence.sources[exhibit.step]) for exhibit in exhibits]
    failed = {failure.source for failure in session.model_failures}
    report = Report(
        id=report_id,
        job=session.job.name,
        created=session.stage.clock(),
        stories=stories,
        exhibits=exhibits,
        writer=next((name for name in session.job.model if name not in failed), ""),
        model_failures=session.model_failures,
        claims_passed=passed,
        claims_replaced=len(ending.claims) - passed - dropped,
        claims_dropped=dropped,
    )
    return Written(report, dropped, facts)


def _story(item: Item, claims: list[Claim]) -> Story:
    """Known by its quotes, which stay the same however the model words them."""
    worded = {claim.quote for claim in claims if claim.text != claim.quote}
    claims = [claim for claim in claims if claim.text not in worded]
    id = fingerprint(item.url, item.title, sorted({claim.quote for claim in claims}))
    return Story(id=id, title=item.title, items=[item], featured=True, claims=claims)


def _exhibits(session: Session, evidence: Evidence, wanted: list[str]) -> Iterator[Exhibit]:
    """Each chart that the run drew, and the tables that the model chose among those that it read."""
    for step in session.transcript.steps:
        is_shown = step.key in evidence.sources and (step.key in wanted or step.tool == "chart")
        output = session.output(step.key) if is_shown else None
        if output is None:
            continue
        exhibits = output.exhibits
        if output.table and not exhibits:
            exhibits = [exhibit_of(session.reading(), output.table, step.key)]
        for exhibit in exhibits:
            title = step.heading if exhibit.title in ("", step.key) else exhibit.title
            if not evidence.is_own(step.key, f"{title} {exhibit.text} {exhibit.columns} {exhibit.rows}"):
                yield exhibit.model_copy(update={"step": step.key, "title": title})
