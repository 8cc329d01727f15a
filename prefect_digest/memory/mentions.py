"""Finding the terms of a job's `include` and `exclude` in an article."""

import re
from collections.abc import Sequence
from functools import cache

from prefect_digest.memory import words
from prefect_digest.records import Item


@cache
def _term_pattern(term: str) -> re.Pattern[str]:
    term = words.normal(term)
    core = r"[\s-]+".join(map(re.escape, re.split(r"[\s-]+", term.rstrip("*"))))
    core = re.sub(r"(?i)(?<=[^\Waeiou])y$", "(?:y|ies)", core)
    start = f"(?<!{words.LETTER})" if re.match(words.LETTER, term) else ""
    end = f"(?:s|(?<=[sxz])es|(?<=[cs]h)es)?(?!{words.LETTER})" if re.match(words.LETTER, term[-1:]) else ""
    # `US` and `IT` are not `us` and `it`.
    is_also_a_word = term.isupper() and term.lower() in {*words.STOP_WORDS, "us"}
    return re.compile(start + core + end, re.NOFLAG if is_also_a_word else re.IGNORECASE)


def first_mentioned(terms: Sequence[str], item: Item) -> str | None:
    """The first of the terms that the item has as a whole word, singular or plural. `term*` is a prefix."""
    text = words.normal(f"{item.title}\n{item.summary}\n{item.text}") if terms else ""
    return next((term for term in terms if _term_pattern(term).search(text)), None)
