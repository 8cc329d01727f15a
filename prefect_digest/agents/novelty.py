"""Whether a report says anything that its readers have not had."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from prefect_digest.agents.carrying import TOLD
from prefect_digest.agents.citing import Evidence, Passage
from prefect_digest.agents.transcript import Step
from prefect_digest.tools.output import Output

MOST_TOLD = 400


class Fact(NamedTuple):
    source: str
    """A page's address, or else a call's subject."""
    content: str
    """A quote, or the hash of a table."""


def of_passage(evidence: Evidence, passage: Passage) -> Fact:
    return Fact(passage.item.url or evidence.sources[passage.key].subject, passage.text)


def of_table(step: Step) -> Fact:
    return Fact(step.subject, step.result)


def still_told(evidence: Evidence, carried: Mapping[str, Output]) -> list[Fact]:
    """What readers were told, less what its source has stopped saying: an outage that returns is news."""
    stored: Any = carried[TOLD].cursor if TOLD in carried else []
    if not stored:
        return []
    said: dict[str, list[str]] = {}
    for key, step in evidence.sources.items():
        said.setdefault(step.subject, []).append(step.result)
        for passage in evidence.passages(key):
            said.setdefault(of_passage(evidence, passage).source, []).append(passage.text)
    texts = {source: " ".join(parts) for source, parts in said.items()}
    # Whatever a cursor gives is new, though it reads the same as the last run's.
    fresh = {step.subject for step in evidence.sources.values() if step.reads_on}
    told = (Fact(*each) for each in stored)
    return [
        fact
        for fact in told
        if fact.source not in fresh and fact.content in texts.get(fact.source, fact.content)
    ]


def as_output(facts: Iterable[Fact]) -> Output:
    """Oldest first, for the job's next run."""
    return Output(summary="", cursor=[list(fact) for fact in dict.fromkeys(facts)][-MOST_TOLD:])
