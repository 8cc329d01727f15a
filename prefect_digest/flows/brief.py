"""The brief as a flow. Its parameters are the form that the Prefect UI shows."""

from datetime import datetime
from functools import partial
from typing import Any, Literal

from prefect.client.schemas.objects import State
from prefect.utilities.annotations import opaque

from prefect_digest.flows.follow_up import resume_after_crash
from prefect_digest.flows.gating import gate, notify
from prefect_digest.flows.opening import SlotCovered, name_after, open_run
from prefect_digest.flows.parameters import FileName, PlainFlow
from prefect_digest.flows.states import skipped, state_of
from prefect_digest.flows.steps import extract, generate, read, search
from prefect_digest.jobs.blocks import BlockName
from prefect_digest.jobs.brief import Brief
from prefect_digest.running.run import Run
from prefect_digest.sources.settings import FormSource


# Empty defaults, because the UI shows an optional field as a switch between its type and None.
@partial(PlainFlow, persist_result=False, on_crashed=[resume_after_crash])
def brief(
    file: FileName = "",
    name: str = "",
    topic: str = "",
    sources: list[FormSource] = [],  # noqa: B006
    language: str = "",
    timezone: str = "",
    lookback: str = "",
    max_stories: int | None = None,
    model: str = "",
    deliver: list[BlockName] = [],  # noqa: B006
    approver: list[BlockName] = [],  # noqa: B006
    approval: Literal["always", "never"] | None = None,
    as_of: datetime | None = None,
) -> State[Any]:
    """Report what is new. With a job file, a field that is filled in overrides the file's value.

    Args:
        file: The job file. Leave it empty to describe a new brief in this form.
        name: The brief's name. Its memory goes by it, so use the same name each time.
        topic: What to report on, in plain words. With no sources, the web is searched for it.
        sources: Feeds, pages and searches to read.
        language: The report's language, such as en or zh.
        timezone: The zone of the times in the report, such as Europe/Berlin.
        lookback: How old an item may be and still count as news, such as 3d.
        max_stories: How many stories are written up in full.
        model: A chat model as LangChain names it. None is needed.
        deliver: The blocks to send the report to, each as type/name.
        approver: The blocks that are told when a draft waits, each as type/name.
        approval: Whether a person must approve. By default, always if it is sent anywhere.
        as_of: Run as if it were this time.
    """
    fields = {
        "name": name,
        "topic": topic,
        "sources": sources,
        "language": language,
        "timezone": timezone,
        "lookback": lookback,
        "max_stories": max_stories,
        "model": model,
        "deliver": deliver,
        "approver": approver,
        "approval": approval,
    }
    filled_in: dict[str, Any] = {key: value for key, value in fields.items() if value not in (None, "", [])}
    try:
        with open_run(file, as_of=as_of, kind="brief", skip_if_covered=True, **filled_in) as run:
            name_after(run)
            tell(run)
    except SlotCovered:
        return skipped()
    return state_of(run.result())


def tell(run: Run[Brief]) -> None:
    draft = run.draft
    if draft is None:
        # `opaque` keeps Prefect from walking through every article in search of futures.
        entries = search(run)
        articles = read(run, opaque(entries))  # type: ignore[call-overload]
        selection = extract(run, opaque(articles))  # type: ignore[call-overload]
        draft = generate(run, opaque(selection))  # type: ignore[call-overload]
    if gate(run, draft) and draft:
        notify(run, opaque(draft))  # type: ignore[call-overload]
