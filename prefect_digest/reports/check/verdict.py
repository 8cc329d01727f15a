"""All that is wrong with a statement, in words that a model can act on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from prefect_digest.reports.check import (
    dictionary,
    meaning,
    names,
    occasions,
    omissions,
    translation,
    vocabulary,
)
from prefect_digest.reports.check.outline import Outline, outline
from prefect_digest.reports.check.quantities import supports
from prefect_digest.reports.check.reading import Sentence
from prefect_digest.reports.check.tracing import trace
from prefect_digest.reports.sentences import addresses_a_model
from prefect_digest.text import letters_of

_LONGEST_STATEMENT = 600
_LINK = re.compile(
    r"(?i)(?:\b[a-z]{2,12}://|\b(?:mailto|javascript|data|tel):(?=\S)|\]\()[!-~]*"
    r"|(?<![a-z0-9@.-])(?:[a-z0-9@-]{1,63}\.){1,6}[a-z]{2,24}(?![a-z0-9])(?:/[!-~]*)?"
)
_QUOTATION = re.compile(
    r"""[“「『]([^”」』]+)|"([^"]+)"?|《([^》]+)(?:》(?!\()|$)|(?<!\w)['‘](\w.*?)'(?!\w)"""
)
_NOT_PROSE = re.compile(r"[{}<>`]|\[[^\]]*\]|\*\*")
_LATIN_LANGUAGES = vocabulary.FUNCTION_WORDS.keys()


@dataclass(frozen=True)
class Fault:
    kind: Literal[
        "form", "language", "link", "quote", "number", "name", "negation", "direction", "unsupported", "word"
    ]
    detail: str


def faults(
    statement: str, quote: str, language: str = "en", ordinary: frozenset[str] = frozenset()
) -> list[Fault]:
    """Empty if the quote supports the statement, as far as code can tell.

    `language` is the one that the statement must be in. `ordinary` holds the stems of words known not to be
    names, which matters for the first word of a sentence.
    """
    if fault := _malformed(statement, quote):
        return [fault]
    claim, evidence = Sentence(statement), Sentence(quote)
    if fault := _wrong_language(claim, language):
        return [fault]
    if claim.text.rstrip(".。") == evidence.text.rstrip(".。"):
        return []
    translated = _is_translated(claim, evidence, language)
    found = [
        *_particulars(claim, evidence, ordinary),
        *(
            Fault("number", f"'{time}' is not in the evidence")
            for time in meaning.strange_times(claim, evidence)
        ),
        *_sense(claim, evidence, translated),
    ]
    return list(dict.fromkeys(found))


def is_unverified(statement: str, quote: str, language: str) -> bool:
    """Whether it is a translation between languages whose words the check cannot compare."""
    claim, evidence = Sentence(statement), Sentence(quote)
    wanted = claim.language or language.partition("-")[0]
    return _is_translated(claim, evidence, language) and not dictionary.covers(wanted, evidence.language)


def glosses_wanted(statement: str, quote: str) -> dict[str, list[str]]:
    """Each word of a translation that the dictionary lacks, with the quote's words that it may stand for."""
    claim, evidence = outline(Sentence(statement)), outline(Sentence(quote))
    choices = list(dict.fromkeys(term.text for term in translation.untranslated(claim, evidence)))
    return dict.fromkeys(translation.wanting_a_gloss(claim, evidence), choices) if choices else {}


def is_in_language(text: str, language: str) -> bool:
    """True also if the text is too short to tell."""
    return _wrong_language(Sentence(text), language) is None


def _is_translated(claim: Sentence, evidence: Sentence, language: str) -> bool:
    wanted = language.partition("-")[0]
    if evidence.language is None and claim.language in (None, *_LATIN_LANGUAGES):
        # Too short to tell, as headlines are. In another job than an English one, shared words decide.
        return (
            wanted in _LATIN_LANGUAGES
            and wanted != "en"
            and len(claim.keys & evidence.keys) * 2 < len(claim.keys)
        )
    return (claim.language or ("en" if wanted == "zh" else wanted)) != (evidence.language or "en")


def comment_faults(comment: str, quotes: list[str], ordinary: frozenset[str] = frozenset()) -> list[Fault]:
    """A comment is opinion, but may bring in no name, number, link or quotation of its own."""
    evidence = " ".join(quotes)
    if fault := _malformed(comment, evidence):
        return [fault]
    return list(_particulars(Sentence(comment), Sentence(evidence), ordinary))


def _malformed(statement: str, quote: str) -> Fault | None:
    if len(statement) > _LONGEST_STATEMENT or sum(map(str.isalpha, statement)) < 4:
        return Fault("form", "it is not one short sentence")
    if addresses_a_model(statement) or any(mark not in quote for mark in _NOT_PROSE.findall(statement)):
        return Fault("form", "it must be plain prose, with no markup or ids")
    words = statement.lower().split()
    runs = list(zip(words, words[1:], words[2:], words[3:], strict=False))
    if len(runs) - len(set(runs)) > 2 and statement not in quote:
        return Fault("form", "it repeats itself")
    return None


def _wrong_language(claim: Sentence, language: str) -> Fault | None:
    wanted = language.partition("-")[0]
    if wanted in _LATIN_LANGUAGES:
        right = claim.language in (wanted, None)
    elif wanted in ("zh", "ja", "ko"):
        # A product's name may be all of a headline, but an English one in title case is no name.
        only_a_name = len(claim.telling) <= 3 and all(word.kind == "name" for word in claim.telling)
        right = claim.language in (wanted, "zh") or only_a_name
    else:
        right = claim.language not in ("en", "zh")
    return None if right else Fault("language", f"it is not in the language '{language}'")


def _particulars(claim: Sentence, evidence: Sentence, ordinary: frozenset[str]) -> Iterator[Fault]:
    links = {link.lower().rstrip(".,)") for link in _LINK.findall(evidence.text)}
    for link in _LINK.findall(claim.text):
        if link.lower().rstrip(".,)") not in links:
            yield Fault("link", "it holds an address that is not in the evidence")
    for quotation in _QUOTATION.finditer(claim.text):
        if letters_of(quotation[quotation.lastindex or 0]) not in letters_of(evidence.text):
            yield Fault("quote", "the words in quotation marks are not in the evidence as written")
    for stated in claim.quantities:
        readings = [
            each for each in claim.quantities if each.span == stated.span and each.value == stated.value
        ]
        if not stated.implied and not any(
            supports(given, reading) for given in evidence.quantities for reading in readings
        ):
            yield Fault("number", f"'{claim.text[stated.start : stated.end]}' is not in the evidence")
    for name in names.strange_names(claim, evidence, ordinary):
        yield Fault("name", f"'{name}' is not in the evidence")


def _sense(claim: Sentence, evidence: Sentence, translated: bool) -> Iterator[Fault]:
    if meaning.negation_differs(claim, evidence, translated):
        yield Fault("negation", "its negation differs from the evidence's")
    for word in meaning.wrong_directions(claim, evidence, translated):
        yield Fault("direction", f"'{word}' goes against the evidence")
    if translated:
        yield from _translation(outline(claim), outline(evidence))
        return
    for number in meaning.misplaced_numbers(claim, evidence):
        yield Fault("number", f"the evidence says '{number}' of something else")
    yield from _wording(claim, outline(evidence))


def _translation(claim: Outline, evidence: Outline) -> Iterator[Fault]:
    if dictionary.covers(claim.sentence.language, evidence.sentence.language):
        if strange := translation.strange_words(claim, evidence):
            yield Fault("word", f"the evidence has no word for: {', '.join(strange[:5])}")
        for word in translation.dropped_hedges(claim, evidence):
            yield Fault("unsupported", f"it drops the evidence's '{word}'")
    else:
        if _anchors(evidence.sentence) and not _anchors(claim.sentence):
            yield Fault("unsupported", "it keeps no name or number of the evidence")
        for word in translation.grave_words(claim, evidence):
            yield Fault("unsupported", f"'{word}' is too grave to go unchecked")
    for words in translation.swapped(claim, evidence):
        yield Fault("name", f"the evidence has these the other way round: {words}")


def _wording(written: Sentence, evidence: Outline) -> Iterator[Fault]:
    traced = trace(written, evidence)
    claim = traced.claim
    if not claim.terms or (traced.route and not traced.route.own):
        yield Fault("form", "it says nothing")
    elif traced.strange:
        yield Fault("unsupported", f"the evidence does not say: {', '.join(traced.strange[:5])}")
    elif not traced.route:
        yield Fault("unsupported", f"the evidence does not join these words so: '{traced.stuck}'")
    else:
        for word in omissions.dropped(claim, evidence, traced.route):
            yield Fault("unsupported", f"it drops the evidence's '{word}'")
        for word in omissions.overstated(claim, evidence):
            yield Fault("unsupported", f"the evidence does not say: {word}")
        for time in occasions.misplaced_times(claim, evidence, traced.route):
            yield Fault("number", f"the evidence says '{time}' of something else")


def _anchors(sentence: Sentence) -> bool:
    """Whether it has anything that can be followed into another language."""
    return (
        "(" in sentence.text
        or names.has_known_name(sentence)
        or any(word.kind == "number" or (word.kind == "name" and not word.opens) for word in sentence.words)
    )
