"""Every name in a claim must be in its evidence."""

import re
from collections.abc import Iterator
from itertools import pairwise

from prefect_digest.memory.words import stem
from prefect_digest.reports.check import dictionary, synonyms, vocabulary
from prefect_digest.reports.check.reading import Sentence, Word, phrase_pattern

_SAME_NAMES = [
    phrase_pattern([*group, *map(str.upper, group), *["Nasa"] * ("NASA" in group)])
    for group in vocabulary.groups(synonyms.SAME_NAMES)
]
_ANY_NAME = phrase_pattern([name for group in vocabulary.groups(synonyms.SAME_NAMES) for name in group])
_ORDINARY = {
    stem(word)
    for listing in (
        vocabulary.OPENERS,
        synonyms.ALIKE.replace(";", " "),
        *(side for pair in vocabulary.OPPOSITES for side in pair),
    )
    for word in listing.split()
}
_INFLECTED = re.compile(r"[A-Z][a-z]{3,}(?:ed|ly|tions?|ments?|ists|ities|ness)|[A-Z][a-z]{4,}ing")
BRACKETED = re.compile(r" ?\(([^()]{2,60})\)")
_MODEL_NAME = re.compile(
    r"(?<![A-Za-z])[A-Z][A-Za-z]{0,20}[- ]?\d{1,6}(?:\.\d{1,3})?(?!st|nd|rd|th)[A-Za-z]{0,2}(?![A-Za-z0-9])"
)
_TITLES = {"dr", "prof", "sen", "rep", "gov", "inc", "corp", "ltd", "co"}
_LONGEST_TRANSLATED_NAME = 12


def _known_by_another_name(word: Word, claim: Sentence, evidence: Sentence) -> bool:
    """As with "US" for "United States", or a translation followed by the source's spelling."""
    for names in _SAME_NAMES:
        covers = (
            match.start() < word.end and word.start < match.end() for match in names.finditer(claim.text)
        )
        if any(covers) and names.search(evidence.text):
            return True
    for spelling in BRACKETED.finditer(claim.text):
        if spelling[1].lower() in evidence.lower and word.text in _name_before(claim, spelling):
            return True
    initials = "".join(own.text[0] for own in evidence.words if own.kind == "name" or own.text == "New")
    return word.text.isupper() and len(word.text) > 1 and word.text in initials


def bracketed_names(claim: Sentence) -> Iterator[tuple[range, str]]:
    """Where each translated name is, and the spelling given for it."""
    for spelling in BRACKETED.finditer(claim.text):
        yield range(spelling.start() - len(_name_before(claim, spelling)), spelling.end()), spelling[1]


def _name_before(claim: Sentence, spelling: re.Match[str]) -> str:
    """The name that a bracket gives in another script."""
    before = claim.text[: spelling.start()]
    if not spelling[1].isascii():
        run = re.search(r"(?:[A-Z][\w'.-]*(?: of| and| for)? ?){1,8}$", before[-80:])
        return run[0] if run else ""
    if claim.language in ("zh", "ja", "ko", "other"):
        longest = (
            min(_LONGEST_TRANSLATED_NAME, 2 + len(spelling[1]) // 2) if claim.language != "other" else 30
        )
        return re.split(r"[,。;、:()]", before[-longest:])[-1]
    return ""


def strange_names(claim: Sentence, evidence: Sentence, ordinary: frozenset[str]) -> Iterator[str]:
    """`ordinary` holds the stems of words that are known to be written in lower case."""
    for word in claim.words:
        if word.kind != "name" or word.key in _TITLES or _spelt_in(word, evidence):
            continue
        could_be_ordinary = word.text.istitle() and (word.opens or claim.language == "de")
        if could_be_ordinary and (
            word.key in _ORDINARY or word.key in ordinary or _INFLECTED.fullmatch(word.text)
        ):
            continue
        if word.chinese and evidence.language != "zh" and not _sounds_like_a_name(word.text):
            continue
        if not _known_by_another_name(word, claim, evidence) and not _is_translated(word, evidence):
            yield word.text
    # The segmenter misses some well-known names, and the bracket after one may hold another's spelling.
    for names in _SAME_NAMES:
        for match in names.finditer(claim.text):
            longer = any(match[0] in each and match[0] != each for each in _ANY_NAME.findall(claim.text))
            if not match[0].isascii() and not longer and not names.search(evidence.text):
                yield match[0]
    models = {re.sub("[- ]", "", name.lower()) for name in _MODEL_NAME.findall(evidence.text)}
    for name in _MODEL_NAME.findall(claim.text):
        plain = re.sub("[- ]", "", name.lower())
        if (
            any(other != plain and _family(other) == _family(plain) for other in models)
            and plain not in models
        ):
            yield name
    yield from _spliced(claim, evidence)


def _is_translated(word: Word, evidence: Sentence) -> bool:
    """As 巴拿马 is all that the dictionary gives for "Panama", and "Defense" is a part of 国防部."""
    if word.chinese:
        return any(
            own.text[0].isupper() and dictionary.is_named(word.text, own.text) for own in evidence.words
        )
    return any(
        dictionary.is_named(own.text, word.text)
        # The entry of a place or a person also names others, such as the province that a city is in.
        or (own.tag == "nt" and dictionary.translates(own.text, word.text))
        for own in evidence.words
        if own.chinese
    )


def _sounds_like_a_name(word: str) -> bool:
    """The segmenter takes many plain words for people, and a translation has no Chinese to bear them out."""
    import rjieba

    return not dictionary.is_common_noun(word) and (
        any(tag in ("ns", "nt") for _, tag in rjieba.tag(word))
        or word[0] in vocabulary.SURNAMES
        or sum(character in vocabulary.SOUNDS for character in word) * 2 >= len(word)
    )


def has_known_name(sentence: Sentence) -> bool:
    return bool(_ANY_NAME.search(sentence.text))


def _family(model: str) -> str:
    """gpt4, for both gpt4 and gpt4o."""
    return re.sub("[a-z]+$", "", model)


def _spelt_in(word: Word, evidence: Sentence) -> bool:
    if word.chinese:
        # The segmenter sometimes joins a name to the verb or particle after it.
        return word.text.strip("称说将在等的与对致据是为及兼案") in evidence.text
    spelling = re.escape(word.text.lower().removesuffix("s"))
    if re.search(rf"(?<![a-z]){spelling}s?(?![a-z])", evidence.lower):
        return True
    return word.opens and any(own.kind != "name" for own in evidence.places(word))


def _full_names(sentence: Sentence) -> list[tuple[Word, Word]]:
    return [
        (first, second)
        for first, second in pairwise(sentence.words)
        if first.kind == second.kind == "name" and sentence.text[first.end : second.start] == " "
    ]


def _spliced(claim: Sentence, evidence: Sentence) -> Iterator[str]:
    """One person's first name with another's surname."""
    pairs = {(first.key, second.key) for first, second in _full_names(evidence)}
    firsts, seconds = {first for first, _ in pairs}, {second for _, second in pairs}
    for first, second in _full_names(claim):
        both_taken = first.key in firsts - seconds and second.key in seconds - firsts
        in_one_name = any(
            (first.key, middle) in pairs and (middle, second.key) in pairs for middle in seconds
        )
        is_whole = sum(first in pair or second in pair for pair in _full_names(claim)) == 1
        if both_taken and is_whole and (first.key, second.key) not in pairs and not in_one_name:
            yield f"{first.text} {second.text}"
