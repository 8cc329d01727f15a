"""Making what a service or library said safe to show."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from prefect_digest.secrets import MASK, redact
from prefect_digest.text import one_line

_LONGEST_ERROR = 300
_SHORTEST_TOKEN = 6
_IN_EVERY_ADDRESS = {"access_token", "services", "timestamp", "webhook", "webhooks", "workflows"}


def scrub(error: str, secrets: Iterable[str]) -> str:
    """One short line with no piece of these secrets, since error pages like to repeat an address."""
    pieces = {piece for secret in secrets for piece in (secret, *re.split("[/?&=:@ ]", secret))}
    spellings = {spelling for piece in pieces for spelling in (piece, unquote(piece))}
    error = redact(error)
    for spelling in sorted(spellings, key=len, reverse=True):
        if len(spelling) >= _SHORTEST_TOKEN and spelling not in _IN_EVERY_ADDRESS:
            error = error.replace(spelling, MASK)
    return one_line(error)[:_LONGEST_ERROR]
