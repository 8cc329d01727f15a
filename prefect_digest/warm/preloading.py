"""What the warm process gets ready, and what a fork of it has to do again."""

import logging
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from pkgutil import walk_packages

from pydantic import BaseModel

logger = logging.getLogger(__name__)

_PARSER = "prefect_digest.sources.parsing"
_ALWAYS = (
    *("prefect.flow_engine", "prefect.task_engine", "prefect.utilities.visualization"),
    *("anyio._backends._asyncio", "httpcore", "aiohttp", "ruamel.yaml"),
)
_LIBRARIES = {
    "brief": ("trafilatura", "feedparser", "dateparser", "sentencex", "rjieba", "chromadb.api.rust"),
    "pipeline": (),
    "agent": ("langchain.agents",),
    "model": ("langchain_openai", "langchain_core.tracers.context", "openai.resources.chat.chat"),
}
_PACKAGES = {
    "brief": ("sources", "memory"),
    "pipeline": ("pipelines", "tools"),
    "agent": ("agents", "tools"),
    "model": ("models",),
}


def preload(needs: Sequence[str]) -> None:
    """`needs` are kinds of job, and "model". Nothing here may start a thread or leave a connection open."""
    from prefect_digest.jobs.loading import KINDS
    from prefect_digest.jobs.spec import Spec
    from prefect_digest.records import Record
    from prefect_digest.reports.templating import environment
    from prefect_digest.sources.parsing.documents import warm_up

    with warnings.catch_warnings(action="ignore"):
        for name in (*_ALWAYS, *(library for need in needs for library in _LIBRARIES[need])):
            import_module(name)
    for package in ("reports", "delivery", "ledger", *(each for need in needs for each in _PACKAGES[need])):
        _import_all(f"prefect_digest.{package}")
    for kind in KINDS.keys() & set(needs):
        import_module(f"prefect_digest.flows.{kind}")
    for base in (Record, Spec):
        _build_models(base)
    for name in environment().list_templates():
        environment().get_template(name)
    if "brief" in needs:
        warm_up()
        _load_language_data()
    if "model" in needs:
        _make_a_client()


def _build_models(base: type[BaseModel]) -> None:
    """Each would otherwise build its validator in every run that uses it."""
    for model in base.__subclasses__():
        model.model_rebuild(raise_errors=False)
        _build_models(model)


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


def _make_a_client() -> None:
    """The first one imports more, and loads the certificates that later ones share."""
    from prefect_digest.models.endpoints import Endpoint

    with suppress(ImportError):  # Of a proxy's package. A run meets this too, and can report it.
        Endpoint("openai", "unused", "http://localhost", "none").chat_model(timeout=1, max_tokens=1)


def after_fork(module: str, inherited: Mapping[str, str]) -> None:
    """`inherited` is the warm process's environment. A parser runs no code of a user's, nor Prefect's."""
    if module == _PARSER:
        return
    from prefect.context import refresh_global_settings_context
    from prefect.logging.configuration import setup_logging
    from prefect.settings import PREFECT_LOGGING_SETTINGS_PATH

    if numbers := sys.modules.get("numpy.random"):  # Unlike Python's, its state is the same in every fork.
        numbers.seed()
    before = _logging_choices(inherited)
    refresh_global_settings_context()
    if _logging_choices(os.environ) != before or PREFECT_LOGGING_SETTINGS_PATH.value().exists():
        setup_logging(incremental=False)


def _logging_choices(environment: Mapping[str, str]) -> object:
    """All that Prefect's logging goes by, which includes variables that are not among its settings."""
    from prefect.settings import get_current_settings

    settings = get_current_settings()
    chosen = {name: value for name, value in environment.items() if name.startswith("PREFECT_LOGGING_")}
    return settings.logging, settings.internal, settings.server.logging_level, chosen
