"""Chinese put into English word by word, from CC-CEDICT. It is no translation, but the subject shows."""

import re
from functools import lru_cache

from prefect_digest.memory import cedict, words

_LONGEST_WORD, _MOST_ENGLISH_WORDS = 6, 4
_ASIDE = re.compile(r"\(.*?\)|^to ")
_NO_SENSE = re.compile("surname|variant|CL:|see |abbr")


@lru_cache(maxsize=20_000)
def _english(word: str) -> str:
    # Of a word's entries, the one with the most senses is the everyday one.
    entry = max(cedict.entries(word), key=lambda each: each.count("/"))
    senses = (each for each in entry.split("/") if not _NO_SENSE.search(each))
    plain = (re.split("[,;]", _ASIDE.sub("", each))[0].split() for each in senses)
    return next(
        (" ".join(each[:_MOST_ENGLISH_WORDS]) for each in plain if each and "".join(each).isascii()), ""
    )


def _run_in_english(run: re.Match[str]) -> str:
    text, found, at = run[0], [], 0
    while at < len(text):
        longest = (text[at : at + size] for size in range(_LONGEST_WORD, 1, -1))
        word = next((each for each in longest if each[1:] and cedict.entries(each) and _english(each)), "")
        found += [_english(word)] if word else []
        at += len(word) or 1
    return f" {' '.join(found)} "


def glossed(text: str) -> str:
    """Single characters have too many senses, and are left out."""
    return " ".join(words.UNSPACED_RUN.sub(_run_in_english, words.normal(text)).split())
