"""A source's headline without what its site or wire put around it."""

import re

from prefect_digest.reports.sentences import length_in_letters
from prefect_digest.text import one_line, shorten

_LONGEST, _SHORTEST = 220, 20
_TRIMMINGS = [
    re.compile(pattern)
    for pattern in (
        r"^(?:(?:UPDATE|WRAPUP) \d{1,2}-|(?:RPT|REFILE|CORRECTED)-)+",
        r"^Home > (?:[^>]{1,40} > )*",
        r"^(.{4,40}) - (?=\1)",
        r"(?:\|[^| ]{1,12}){2,}$",
        r"(?:\[\d\])? ?[-_|—]{1,2} ?[^-_|—，： ]{1,10}(?:网|日报|晚报|新闻|频道|财经)$",
        r"(?i) ?[(\[](?:(?:photos?|videos?|trailer|组?图|视频)[,/ ]{0,2})+[)\]]$",
    )
]


def headline(title: str, outlet: str = "") -> str:
    """Nothing is trimmed that would leave too little to read."""
    text = shorten(one_line(title), _LONGEST)
    signature = [re.compile(rf"(?i)(?: [-–—|] |[_|]){re.escape(outlet)}$")] if outlet else []
    for trimming in [*signature, *_TRIMMINGS]:
        trimmed = trimming.sub("", text)
        text = trimmed if length_in_letters(trimmed) >= _SHORTEST else text
    return re.sub(r" ?\.\.\.$", "…", text)
