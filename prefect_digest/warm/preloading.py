"""What the warm process gets ready, and what a fork of it has to do again."""

import logging
import warnings
from collections.abc import Sequence
from importlib import import_module
from pkgutil import walk_packages

logger = logging.getLogger(__name__)

ENGINE = "prefect.engine"
_ALWAYS = ("prefect.flow_engine", "prefect.task_engine", "httpcore", "aiohttp", "ruamel.yaml")
_LIBRARIES = {
    "brief": ("trafilatura", "htmldate", "feedparser", "dateparser", "rjieba", "chromadb.api.rust"),
    "pipeline": (),
    "agent": ("langchain.agents",),
    "model": ("langchain_openai", "openai.resources.chat"),
}
_PACKAGES = {
    "brief": ("sources", "memory"),
    "pipeline": ("pipelines",),
    "agent": ("agents",),
    "model": ("models",),
}


def preload(needs: Sequence[str]) -> None:
    """`needs` are kinds of job, and "model". Nothing here may start a thread or leave a connection open."""
    from prefect_digest.jobs.loading import KINDS, job_class

    with warnings.catch_warnings(action="ignore"):
        for name in (*_ALWAYS, *(library for need in needs for library in _LIBRARIES[need])):
            import_module(name)
    for package in ("reports", "delivery", "ledger", *(each for need in needs for each in _PACKAGES[need])):
        _import_all(f"prefect_digest.{package}")
    for kind in KINDS.keys() & set(needs):
        import_module(f"prefect_digest.flows.{kind}")
        job_class(kind).model_rebuild()
    if "brief" in needs:
        _load_language_data()


def _import_all(package: str) -> None:
    for module in walk_packages(import_module(package).__path__, f"{package}."):
        if "migrations" not in module.name:
            import_module(module.name)


def _load_language_data() -> None:
    from prefect_digest.errors import DigestError
    from prefect_digest.memory.embedding import embedder_for
    from prefect_digest.memory.settings import DEFAULT_MODEL

    try:
        embedder_for(DEFAULT_MODEL).get_ready()
    except DigestError as error:  # A run meets this too, and can report it.
        logger.warning("%s", error)


def after_fork(module: str) -> None:
    if module == ENGINE:
        from prefect.context import refresh_global_settings_context
        from prefect.logging.configuration import setup_logging

        refresh_global_settings_context()
        setup_logging(incremental=False)
