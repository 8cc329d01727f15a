"""Text as comparable terms: stems for languages with spaces, pairs of characters for those without."""

import re
import unicodedata
from functools import lru_cache

UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
LETTER = rf"[^\W_{UNSPACED}]"
TOKEN = re.compile(rf"[{UNSPACED}]+|{LETTER}+(?:(?<=\d)[.,](?=\d){LETTER}+)*")
_DOTTED_INITIALS = re.compile(r"\b(?:[A-Za-z]\.){2,5}")
_LETTER_BETWEEN_DOTS = re.compile(r"\.[A-Za-z]\.")

STOP_WORDS = frozenset(
    """a about above after again against ago all also am amid an and another any are around as at be because
    been before being below between both but by can could d did do does doing down during each even ever few
    for from further get gets got had has have having he her here hers him his how however i if in including
    into is it its itself just like ll m made make makes many may me might more most mr mrs ms much must my
    new no nor not now of off on once one only or other our out over own per re s said same say saying says
    she should since so some still such t than that the their them then there these they this those though
    through to told too under until up upon ve very via was we were what when where whether which while
    who whom whose why will with within without would yet you your according""".split()  # noqa: SIM905
)
# Of German, French, Spanish, Italian, Portuguese and Dutch, where English has no such word or name.
_FOREIGN_STOP_WORDS = frozenset(
    """der das und ist nicht mit von für auf ein eine einen einem dem den im zu zum zur sich auch nach wird
    bei aus als wie über le les des du une et est dans pour sur qui que pas au aux avec ce cette sont ses el
    las del y en por con para una se su lo como más il di che della delle nel gli è sono alla dei não uma os
    em dos das ao na het een voor niet zijn ook naar de la un""".split()  # noqa: SIM905
)
_ALL_STOP_WORDS = STOP_WORDS | _FOREIGN_STOP_WORDS
# sentencex takes a Chinese full stop before a digit for a decimal point.
_AFTER_FULL_STOP = re.compile(r"(?<=[。！？])(?=\d)")
_OTHER_SCRIPT = re.compile("[\u0370-\u1dff]")
# Hiragana, too, is mostly grammar.
_PARTICLES = re.compile("[的了是在和与及也都就而吗呢吧啊这那其之\u3040-\u309f]")


def normal(text: str) -> str:
    """One spelling for full-width letters, curly apostrophes and initials such as U.S."""
    text = unicodedata.normalize("NFKC", text).replace("’", "'")
    if not _LETTER_BETWEEN_DOTS.search(text):  # Far quicker to rule out.
        return text
    return _DOTTED_INITIALS.sub(lambda initials: initials[0].replace(".", ""), text)


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """A lower-case English word without its inflection: `approves` and `approved` give `approv`."""
    if len(word) <= 3 or not word.isalpha():
        return word.replace(",", "")
    if word.endswith(("ies", "ied")) and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    for ending in ("ing", "ed"):
        if word.endswith(ending) and len(word) - len(ending) >= 3 and not word.endswith("eed"):
            word = word[: -len(ending)]
            return word[:-1] if len(word) > 3 and word[-1] == word[-2] and word[-1] not in "lsf" else word
    return word[:-1] if word.endswith("e") and len(word) > 3 else word


def is_unspaced(token: str) -> bool:
    """Whether it starts with a Chinese, Japanese or Korean character."""
    return UNSPACED_RUN.match(token) is not None


def character_pairs(run: str) -> list[str]:
    return [piece[at : at + 2] for piece in _PARTICLES.split(run) for at in range(len(piece) - 1)]


def characters(text: str) -> str:
    """Those of Chinese, Japanese and Korean that carry meaning."""
    return _PARTICLES.sub("", "".join(UNSPACED_RUN.findall(text)))


def terms(text: str) -> list[str]:
    """The terms that carry meaning, in order."""
    found: list[str] = []
    for token in TOKEN.findall(normal(text).lower()):
        if not token.isascii() and is_unspaced(token):
            found += character_pairs(token)
        elif token not in _ALL_STOP_WORDS:
            found.append(stem(token))
    return found


def unspaced_share(text: str) -> float:
    """How much of what a text says is in Chinese, Japanese or Korean. Two characters count as a word."""
    if text.isascii():
        return 0.0
    words = sum(map(len, UNSPACED_RUN.findall(text))) / 2
    others = sum(token[0].isalpha() for token in TOKEN.findall(UNSPACED_RUN.sub(" ", text)))
    return words / (words + others) if words else 0.0


def is_mostly_unspaced(text: str) -> bool:
    return unspaced_share(text) > 0.5


def is_chinese(text: str) -> bool:
    """Enough so that an English model cannot read it. Japanese and Korean count too."""
    return unspaced_share(text) > 0.4


def is_foreign(text: str) -> bool:
    """Whether it is in a language other than English, Chinese, Japanese or Korean."""
    tokens = [token for token in TOKEN.findall(text[:800]) if token[0].isalpha()]
    english = sum(token.lower() in STOP_WORDS for token in tokens)
    foreign = sum(token in _FOREIGN_STOP_WORDS or bool(_OTHER_SCRIPT.match(token)) for token in tokens)
    lower_case = sum(token.islower() for token in tokens)
    return foreign > max(english, len(tokens) / 12) or (lower_case > 25 and english < lower_case / 7)


def is_english(text: str) -> bool:
    return unspaced_share(text[:800]) < 0.3 and not is_foreign(text)


def sentences(text: str) -> list[str]:
    """Each is a verbatim part of the text."""
    from sentencex import segment

    language = "zh" if is_mostly_unspaced(text[:300]) else "en"
    parts = (
        part.strip()
        for line in text.splitlines()
        for piece in _AFTER_FULL_STOP.split(line)
        for part in segment(language, piece)
    )
    return [part for part in parts if part]


def gist(title: str, text: str) -> str:
    """What is embedded of an article or a memory."""
    return text if text.startswith(title) else f"{title}. {text}".removesuffix(". ")
