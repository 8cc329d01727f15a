"""What may be kept of text that a model or a tool made."""

import re
from typing import Any

from prefect_digest.secrets import redact

# PostgreSQL takes no NUL, and UTF-8 no half of a surrogate pair.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def cleaned(value: Any) -> Any:
    """JSON data with no secret in it, and nothing that the ledger could not store."""
    match value:
        case str():
            return redact(_UNSTORABLE.sub("", value))
        case list() | tuple():
            return [cleaned(each) for each in value]
        case dict():
            return {cleaned(key): cleaned(each) for key, each in value.items()}
    return value
