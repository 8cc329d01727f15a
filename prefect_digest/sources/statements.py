"""The text of a user's query: that it is one SELECT, and where its parameters stand."""

import re
from typing import Annotated

from pydantic import AfterValidator

from prefect_digest.jobs.fields import Text

# One that is left open runs to the end, so that no text is scanned twice.
_COMMENT_OR_QUOTED = (
    r"--[^\n]*|/\*.*?(?:\*/|\Z)|(?<!\w)[eE]'(?:[^'\\]|\\.|'')*+'?|'[^']*'?|\"[^\"]*\"?|`[^`]*`?"
    r"|(?<![\w$])(?P<tag>\$\w*\$).*?(?:(?P=tag)|\Z)"
)
_TOKEN = re.compile(rf"{_COMMENT_OR_QUOTED}|::|(?<![\w\]]):(?P<name>[^\W\d]\w*)|:", re.S)


def _one_select(written: str) -> str:
    # Blanks of the same length keep each position.
    bare = re.sub(
        _COMMENT_OR_QUOTED,
        lambda part: (" " if part[0][0] in "-/" else "'") * len(part[0]),
        written,
        flags=re.S,
    )
    statement, _, rest = bare.partition(";")
    if rest.replace(";", "").strip() or not re.match(r"[\s(]*(select|with)\b", statement, re.I):
        raise ValueError("write one SELECT statement; a query only reads")
    return written[: len(statement)].rstrip()


Select = Annotated[Text, AfterValidator(_one_select)]


def parameters_in(query: str) -> set[str]:
    """Each `:name` that stands outside quotes and comments."""
    return {token["name"] for token in _TOKEN.finditer(query) if token["name"]}


def with_other_colons_escaped(query: str, parameters: set[str]) -> str:
    """For SQLAlchemy, which takes any `:word` for a parameter."""
    return _TOKEN.sub(
        lambda token: token[0] if token["name"] in parameters else token[0].replace(":", r"\:"), query
    )
