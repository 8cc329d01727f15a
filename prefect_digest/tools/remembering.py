"""`recall` and `remember`: the job's memory, as tools."""

from typing import TYPE_CHECKING

from pydantic import Field

from prefect_digest.jobs.spec import Spec
from prefect_digest.records import Item
from prefect_digest.secrets import redact
from prefect_digest.sources import links
from prefect_digest.sources.parsing.text import opening
from prefect_digest.sources.threads import started
from prefect_digest.tools.context import Context
from prefect_digest.tools.output import Output, Plan
from prefect_digest.tools.phrases import counted
from prefect_digest.tools.tool import tool

if TYPE_CHECKING:
    from prefect_digest.memory.api import Memory

_TYPES = {
    "text": "VARCHAR",
    "source": "VARCHAR",
    "at": "TIMESTAMPTZ",
    "confidence": "DOUBLE",
    "score": "DOUBLE",
}


class Recall(Spec):
    query: str = Field(min_length=1, max_length=2000)
    """What to look for, in plain words."""
    count: int = Field(default=5, ge=1, le=50)
    """The most to give."""


class Remember(Spec):
    text: str = Field(min_length=1, max_length=4000)
    """One conclusion that a later run should know, complete in itself."""
    source: str = Field(default="", max_length=2000)
    """Where it was learnt, such as a URL."""
    confidence: float = Field(default=1.0, ge=0, le=1)


def _memory(context: Context) -> "Memory":
    from prefect_digest.memory.api import Memory

    return Memory(context.job, ledger=context.ledger)


@tool(risk="read", stops_itself=True, values=())
def recall(context: Context, arguments: Recall) -> Output:
    """Look up what this job has remembered or reported before."""
    from prefect_digest.tools.tables.store import save_rows

    # Left to finish if it is late, not killed: it may be writing the index.
    search = started(lambda: _memory(context).recall(arguments.query, arguments.count, now=context.now))
    found = search.result(context.seconds_left())
    items = [
        Item(
            url=each.source if links.is_web(each.source) else f"memory:{each.id}",
            title=each.title or opening(each.text),
            published=each.at,
            text=each.text,
            outlet="memory",
            source="memory",
        )
        for each in found
    ]
    return Output(
        summary=f"{counted(len(found), 'note')} recalled" if found else "nothing recalled",
        table=save_rows(context, ({name: getattr(each, name) for name in _TYPES} for each in found), _TYPES),
        items=items,
    )


@tool(risk="local_write", stops_itself=True, idempotent=True, values=("id",))
def remember(context: Context, arguments: Remember) -> Output:
    """Keep a conclusion for this job's later runs."""
    text, source = redact(arguments.text), links.shown(arguments.source)
    id = _memory(context).remember(text, source=source, confidence=arguments.confidence, at=context.now)
    return Output(summary=f"remembered: {opening(text)}", values={"id": id})


@remember.plan
def _plan(arguments: Remember) -> Plan:
    return Plan(summary=f"Remember: {arguments.text}")
