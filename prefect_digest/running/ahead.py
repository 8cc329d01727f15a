"""What a brief's later steps need, in the order that they need it, for its earlier steps to get ready."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module

from prefect_digest.chores import Chore
from prefect_digest.jobs.brief import Brief


def preparations(job: Brief, *, is_preview: bool) -> Iterator[Chore]:
    yield partial(import_module, "prefect_digest.memory.extracting")
    if not is_preview:  # A repeated preview finds its vectors in the cache.
        yield partial(_load_embedder, job.memory.embedding_model)
    if job.model:
        from prefect_digest.models.endpoints import libraries_of

        for name in (*libraries_of(job.model[0]), "prefect_digest.reports.model_writer"):
            yield partial(import_module, name)
    # A report that waits for a person is indexed by the run that sends it.
    if not (is_preview or job.why_a_person(confidence=1)):
        yield partial(import_module, "chromadb")


def _load_embedder(model: str) -> None:
    from prefect_digest.memory.embedding import embedder_for

    embedder_for(model).get_ready()
