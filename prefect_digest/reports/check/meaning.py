"""Whether a claim says what its evidence says: negation, direction and what its numbers count."""

import re
from collections.abc import Iterator

from prefect_digest.memory.words import stem
from prefect_digest.reports.check import dictionary, vocabulary
from prefect_digest.reports.check.quantities import supports
from prefect_digest.reports.check.reading import Sentence, Word, phrase_pattern
from prefect_digest.reports.check.senses import base, senses

_SIDES = [[vocabulary.entries(side) for side in pair] for pair in vocabulary.OPPOSITES]
_RISE_AND_FALL, _BOUNDS = 0, 1
_RELATIVE_TIMES = [phrase_pattern(group) for group in vocabulary.groups(vocabulary.RELATIVE_TIMES)]
_FAILURE = re.compile(r"\b(?:un\w{3,}(?:ed|able)|reject\w*|fail\w*|ban(?:s|ned)?)\b|禁止|放弃|失败|免|不")
_RELATIVE = re.compile(r"\b(?:who|which)(?: [\w']{1,12}){1,3} $")


def _negations(sentence: Sentence) -> list[list[Word]]:
    """The words that each negation governs. Two in a row cancel out."""
    scopes: list[list[Word]] = []
    previous: Word | None = None
    for index, word in enumerate(sentence.words):
        if word.kind == "negation":
            rest = [each for each in sentence.words[index + 1 :] if each.clause == word.clause]
            if previous and previous.clause == word.clause and word.text != "nor":
                scopes.pop()
                previous = None
                continue
            meaningful = [each for each in rest if each.kind in ("content", "name", "number")]
            scopes.append(meaningful or [each for each in rest if each.kind != "negation"])
            previous = word
        elif word.kind != "filler":
            previous = None
    return scopes


def negation_differs(claim: Sentence, evidence: Sentence, translated: bool) -> bool:
    if translated and "unknown" in evidence.lower and "未知" in claim.text:
        claim = Sentence(claim.text.replace("未知", "", 1))
    stated, given = _negations(claim), _negations(evidence)
    if stated and not given:
        return not (translated and _FAILURE.search(evidence.lower)) and not _says_it_with_a_prefix(
            stated, evidence
        )
    if translated:
        told = [scope for scope in given if not _is_left_out(scope, claim, evidence)]
        return bool(told) and not stated and not _FAILURE.search(claim.lower)
    if given and not stated and _says_it_with_a_prefix(given, claim):
        return False
    keeps_every_word = all(_is_in(word, claim) for word in evidence.telling)
    if len(stated) > len(given) or (keeps_every_word and len(stated) < len(given)):
        return True
    return _affirms(claim, stated, evidence, given) or _affirms(evidence, given, claim, stated)


def _is_in(word: Word, sentence: Sentence) -> bool:
    own = senses(base(word.text))
    return sentence.has(word) or any(not own.isdisjoint(senses(base(each.text))) for each in sentence.words)


def _is_left_out(scope: list[Word], claim: Sentence, evidence: Sentence) -> bool:
    """Whether the dictionary shows that a translation has nothing of what is negated."""
    return (
        bool(scope)
        and dictionary.covers(claim.language, evidence.language)
        and not any(dictionary.translates(word.text, own.text) for word in scope[:3] for own in claim.telling)
        and not any(claim.has(word) for word in scope[:3])
        and (
            scope[0].clause != evidence.telling[0].clause
            or bool(_RELATIVE.search(evidence.lower[: scope[0].start]))
        )
    )


def _says_it_with_a_prefix(scopes: list[list[Word]], other: Sentence) -> bool:
    """As "unchanged" does for "not changed"."""
    return all(
        scope and {f"{prefix}{scope[0].key}" for prefix in ("un", "in", "dis")} & other.keys
        for scope in scopes
    )


def _affirms(one: Sentence, own: list[list[Word]], other: Sentence, denied: list[list[Word]]) -> bool:
    """Whether `one` says plainly what `other` says only under a negation."""
    negated_here = {word for scope in own for word in scope}
    negated_there = {word for scope in denied for word in scope}
    for scope in denied:
        heads = [word for word in scope[:3] if one.has(word)]
        if not scope and not own and len(one.telling) >= len(other.telling):
            return True
        same_head = any(mine and scope and mine[0].key[:3] == scope[0].key[:3] for mine in own)
        if (
            same_head
            or not heads
            or any(place in negated_here for word in heads for place in one.places(word))
        ):
            continue
        if len(heads) == 1 and heads[0] != scope[0] and heads[0].kind == "name":
            continue
        # A word that the other also uses plainly may be taken from there, unless both uses are kept.
        if any(
            len(one.places(word)) > sum(place not in negated_there for place in other.places(word))
            for word in heads
        ):
            return True
    return False


def _sides(sentence: Sentence, axis: int) -> list[tuple[int, int, str]]:
    """Where the sentence takes a side on the axis: (position, side, the word)."""
    found = []
    for side, words in enumerate(_SIDES[axis]):
        stems = {stem(word) for word in words if word.isascii()}
        found += [
            (w.start, side, w.text)
            for w in sentence.words
            if w.key in stems and (w.kind != "name" or w.opens or sentence.titled)
        ]
        for phrase in words:
            if " " in phrase or not phrase.isascii():
                found += [(match.start(), side, phrase) for match in re.finditer(phrase, sentence.lower)]
    if axis == _BOUNDS:
        starts = [quantity.start for quantity in sentence.quantities]
        return [
            (at, side, word)
            for at, side, word in found
            if word in ("超过", "不足", "高于", "低于")
            or any(-8 <= start - at <= len(word) + 1 for start in starts)
        ]
    if axis == _RISE_AND_FALL:
        found = [each for each in found if not sentence.lower.startswith("up to", each[0])]
        found += [(quantity.start, 1, "-") for quantity in sentence.quantities if quantity.negative]
    return sorted(found)


def _neighbours(sentence: Sentence, position: int) -> set[str]:
    """What the word there is said of: the nearest word on each side of it, within its phrase."""
    own = next((word for word in reversed(sentence.words) if word.start <= position), None)
    values = {quantity.start: f"{quantity.value:.3f}" for quantity in sentence.quantities}
    phrase = [word for word in sentence.words if own and word.phrase == own.phrase and word != own]
    before = [word for word in phrase if word.start < position]
    meant = [word for word in before if word.kind != "filler"][-1:]
    meant += [word for word in phrase if word.start > position and word.kind != "filler"][:1]
    if own and own.kind == "number":
        meant += [word for word in before[-1:] if word.text in ("from", "to", "从", "至")]
    return {values.get(word.start) or min(senses(base(word.text))) for word in meant}


def wrong_directions(claim: Sentence, evidence: Sentence, translated: bool) -> Iterator[str]:
    for axis in range(len(_SIDES)):
        stated = _sides(claim, axis)
        given = _sides(evidence, axis) if stated else []
        for position, side, word in stated:
            # Where the evidence goes both ways, the side that counts is the one said of the same thing.
            around = _neighbours(claim, position)
            closeness = [(len(around & _neighbours(evidence, at)), its == side) for at, its, _ in given]
            unfounded = axis == _RISE_AND_FALL and not translated and word not in ("up", "down", "-")
            if not max(closeness)[1] if given else unfounded:
                yield word
    falls = [any(side for _, side, _ in _sides(each, _RISE_AND_FALL)) for each in (claim, evidence)]
    losses = [
        bool(re.search("los[st]|deficit|minus|below|亏|负|零下", each.lower)) for each in (claim, evidence)
    ]
    for quantity in claim.quantities:
        signs = {given.negative for given in evidence.quantities if supports(given, quantity)}
        unsigned = int(quantity.negative)
        if signs and quantity.negative not in signs and not (falls[unsigned] or losses[unsigned]):
            yield claim.text[quantity.start : quantity.end]


def strange_times(claim: Sentence, evidence: Sentence) -> Iterator[str]:
    for names in _RELATIVE_TIMES:
        if (stated := names.search(claim.lower)) and not names.search(evidence.lower):
            yield stated[0]


def misplaced_numbers(claim: Sentence, evidence: Sentence) -> Iterator[str]:
    """Numbers that the evidence has, but says of something else: 3 dead and 40 hurt, for 40 dead."""
    for stated in (quantity for quantity in claim.quantities if not quantity.implied):
        around = _neighbours(claim, stated.start)
        fits = [
            (len(around & _neighbours(evidence, given.start)), supports(given, stated))
            for given in evidence.quantities
            if supports(given, stated) or (given.dimension == stated.dimension and not given.implied)
        ]
        if any(same for _, same in fits) and not max(fits)[1]:
            yield claim.text[stated.start : stated.end]
        # A rise to a figure is not a rise by it.
        links = {_link_to(evidence, given.start) for given in evidence.quantities if supports(given, stated)}
        own = _link_to(claim, stated.start)
        if own and links and links.isdisjoint({own, None}):
            yield claim.text[stated.start : stated.end]


def _link_to(sentence: Sentence, number: int) -> str | None:
    link = re.search(r"(?<!up )\b(to|by) (?:about |around |roughly |nearly )?$", sentence.lower[:number])
    return link[1] if link else None
