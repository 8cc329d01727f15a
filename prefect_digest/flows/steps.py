"""A brief's first four steps as Prefect tasks.

A flow that is resumed runs again from the top. Once its run has a draft, they do no work.
"""

from prefect_digest.flows.gating import artifact_link, step
from prefect_digest.jobs.brief import Brief
from prefect_digest.ledger.drafts import Draft
from prefect_digest.memory.selection import Selection
from prefect_digest.records import Item
from prefect_digest.running import steps
from prefect_digest.running.run import Run


@step
def search(run: Run[Brief]) -> list[Item]:
    """Ask the job's sources for the entries that it has not seen."""
    return [] if run.draft else steps.search(run)


@step
def read(run: Run[Brief], entries: list[Item]) -> list[Item]:
    """Get the text of each entry."""
    return [] if run.draft else steps.read(run, entries)


@step
def extract(run: Run[Brief], articles: list[Item]) -> Selection:
    """Keep what is on topic and new, as ranked stories."""
    return Selection() if run.draft else steps.extract(run, articles)


@step
def generate(run: Run[Brief], selection: Selection) -> Draft | None:
    """Write the report as a file and an artifact. None if there is nothing to say."""
    draft = run.draft or steps.generate(run, selection)
    if draft:
        artifact_link(draft)
    return draft
