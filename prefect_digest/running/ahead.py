"""What a brief does before it has to, while it would otherwise wait."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from functools import partial
from importlib import import_module

from prefect_digest.chores import Chore
from prefect_digest.jobs.brief import Brief
from prefect_digest.ledger import Ledger, runs
from prefect_digest.memory import selection as memory
from prefect_digest.sources import collect


def head_start(job: Brief, ledger: Ledger, now: datetime) -> AbstractContextManager[None]:
    """Fetch while Prefect loads, unless another run of the job is at work or is to be resumed."""
    with ledger.reading() as connection:
        is_taken = any(not run.finished for run in runs.latest(connection, job.name, 1))
    return nullcontext() if job.review or is_taken else collect.head_start(job, ledger, now)


def preparations(job: Brief, *, is_preview: bool) -> Iterator[Chore]:
    """What the later steps need, in the order that they need it."""
    # A repeated preview finds its vectors in the cache.
    yield from memory.preparations(job, with_embedder=not is_preview)
    if job.model:
        from prefect_digest.models.endpoints import libraries_of

        for name in (*libraries_of(job.model[0]), "prefect_digest.reports.model_writer"):
            yield partial(import_module, name)
    # A report that waits for a person is indexed by the run that sends it.
    if not (is_preview or job.why_a_person(confidence=1)):
        yield partial(import_module, "chromadb")
