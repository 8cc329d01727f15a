"""`${NAME}` references, and keeping what they stand for out of everything we write."""

import os
import re
from urllib.parse import quote, quote_plus

from prefect_digest.errors import MissingSecret

REFERENCE = re.compile(r"\$\{(\w+)\}")
MASK = "**********"

# Shorter values, such as a port, would blank out unrelated text.
_SHORTEST_SECRET = 6
_stand_ins: dict[str, str] = {}


def expand(text: str) -> str:
    """Replace each `${NAME}` with its value from the environment."""

    def look_up(reference: re.Match[str]) -> str:
        value = os.environ.get(reference[1], "").strip()
        if not value:
            raise MissingSecret(f"the environment variable {reference[1]} is not set")
        conceal(value, reference[0])
        return value

    return REFERENCE.sub(look_up, text)


def conceal(secret: str, stand_in: str = MASK) -> None:
    """Have `redact` hide this value from now on."""
    if len(secret) >= _SHORTEST_SECRET:
        for spelling in (secret, quote(secret, safe=""), quote_plus(secret)):
            _stand_ins.setdefault(spelling, stand_in)


def known() -> dict[str, str]:
    """What is concealed, and what stands in for it, for a child process."""
    return dict(_stand_ins)


def redact(text: str) -> str:
    """Hide every secret that this process has resolved. For errors, logs and traces."""
    for secret in sorted(_stand_ins, key=len, reverse=True):
        text = text.replace(secret, _stand_ins[secret])
    return text
