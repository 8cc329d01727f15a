"""Which private addresses a job's tools may reach: those that its author typed, anywhere in it."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, SecretStr

from prefect_digest.secrets import REFERENCE
from prefect_digest.sources import links
from prefect_digest.tools.settings import ToolJob

# In prose an address runs into punctuation or Chinese text, so only its scheme, host and port are taken.
_ADDRESS = re.compile(
    r"(?P<scheme>https?://)(?:[^\s/@]{1,500}@)?(?P<host>(?:\[[0-9a-f:.]{2,45}\]|[\w.-]{1,253})(?::\d{1,5})?)"
    r"|(?<![\w./@:-])(?P<bare>(?:localhost|[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}):\d{2,5})(?![\w:])",
    re.I | re.A,
)


def typed_origins(job: ToolJob) -> frozenset[str]:
    texts = set(_everything_typed(job))
    if "web_search" in texts:
        texts.add("${SEARXNG_URL}")
    filled = (REFERENCE.sub(lambda name: os.environ.get(name[1], " "), text) for text in texts)
    return frozenset().union(*map(origins_in, filled))


def origins_in(text: str) -> frozenset[str]:
    return frozenset(
        origin
        for found in _ADDRESS.finditer(text)
        for origin in links.typed_origins(
            f"{(found['scheme'] or 'http://').lower()}{found['host'] or found['bare']}"
        )
    )


def _everything_typed(value: Any) -> Iterator[str]:
    """Every text in a job, with its keys and secrets."""
    match value:
        case str():
            yield value
        case SecretStr():
            yield value.get_secret_value()
        case BaseModel():
            yield from _everything_typed([each for _, each in value])
        case Mapping():
            yield from _everything_typed([*value, *value.values()])
        case list() | tuple():
            for each in value:
                yield from _everything_typed(each)
