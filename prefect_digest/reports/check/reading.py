"""A sentence as the check sees it: words, names, quantities and negations, each in its clause."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from prefect_digest.memory.words import LETTER, STOP_WORDS, UNSPACED_RUN, normal, stem, unspaced_share
from prefect_digest.reports.check import vocabulary
from prefect_digest.reports.check.quantities import Quantity, quantities

Kind = Literal["content", "name", "number", "negation", "filler"]

_NEGATION = re.compile(
    r"""(?<![A-Za-z-])(?:
        (?:[Nn]ot(?!\ (?:only|just|one\ but))|[Nn]o(?!\.\ ?\d|\ (?:fewer|less|more|later)\ than)|[Nn]ever
        |[Nn]either|nor|[Nn]one
          |[Nn]obody|[Nn]othing|cannot|[A-Za-z]+n't|[Ww]ithout|[Uu]nless|unable|lack(?:s|ed|ing)?|den(?:y
        |ie[sd]|ying)
          |refus(?:e[sd]?|ing|al)|(?:fail(?:s|ed|ing|ure)?|declin(?:e[sd]?|ing)|yet)\ to|rul(?:e[sd]?
        |ing)\ out
          |(?:drop|abandon|scrap|shelv)[a-z]*(?=\ plans?\ to)
          |nicht|kein\w{0,2}|jamais|nunca|não|tidak|не)(?![A-Za-z-])
      )
    | 否认|拒绝|没有|沒有|并非|未能|无法|無法|不会|不能|不再|不是
    | 不(?![明仅僅但断斷过過少同久管论足到错得锈乏禁如止时顾幸良]) | 未(?![来來成]) | 没(?!收)
    | 无(?![效论线锡疑数限偿期比]|人[机驾])
    """,
    re.VERBOSE,
)
_PIECE = re.compile(rf"{UNSPACED_RUN.pattern}|{LETTER}+(?:'[a-z]{{1,2}}\b)?|[,;:。、!?()—]|\.(?= |$)|\s-+\s")
_CONJUNCTIONS = {"but", "while", "although", "though", "whereas", "because", "但", "但是", "而"}
_NAME_TAGS = {"nr", "nrt", "nrfg", "ns", "nt", "nz", "j", "x"}
_BODIES = ("公司", "集团", "科技", "汽车", "银行", "大学", "医院", "证券", "航空", "电子", "控股", "股份")
_NOT_NAMES = set(vocabulary.NOT_NAMES.split())
_ORDINARY_SHAPE = re.compile("^(?:[已将并该其此]|国家|联邦)|[证园性化书品器率费]$")
_FILLER_TAGS = tuple("cdefmpqruy")
_FRAMING = {stem(word) for word in vocabulary.entries(vocabulary.FRAMING)}
_FUNCTION_WORDS = {language: set(words.split()) for language, words in vocabulary.FUNCTION_WORDS.items()}


@dataclass(frozen=True)
class Word:
    text: str
    kind: Kind
    start: int
    clause: int
    phrase: int
    """As `clause`, but "and" starts a new one too."""
    opens: bool = False
    """It starts a sentence, so its capital says nothing."""
    tag: str = ""
    """The segmenter's part of speech, for Chinese."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @cached_property
    def key(self) -> str:
        return stem(self.text.lower())

    @property
    def chinese(self) -> bool:
        return bool(UNSPACED_RUN.match(self.text))


class Sentence:
    def __init__(self, written: str) -> None:
        self.text = normal(" ".join(written.split()))
        self.lower = self.text.lower()

    @cached_property
    def quantities(self) -> list[Quantity]:
        return quantities(self.text)

    @cached_property
    def words(self) -> list[Word]:
        return list(self._words())

    @cached_property
    def keys(self) -> set[str]:
        return {word.key for word in self.words}

    @cached_property
    def telling(self) -> list[Word]:
        """The words that carry its meaning."""
        return [word for word in self.words if word.kind in ("content", "name")]

    @cached_property
    def language(self) -> str | None:
        """None if it is in Latin letters and too short to tell."""
        # A translation keeps names in their source spelling, so those do not count.
        text = re.sub(r"\([^()]*\)|(?<![A-Za-z])[A-Z][A-Za-z]*", "", self.text)
        if unspaced_share(text) > 0.4:
            return (
                "ja" if re.search("[\u3040-\u30ff]", text) else "ko" if re.search("[가-힣]", text) else "zh"
            )
        letters = re.findall(LETTER, text)
        if sum(letter > "\u036f" for letter in letters) * 2 > len(letters):
            return "other"
        words = set(re.findall(rf"{LETTER}+", self.lower))
        hits = {language: len(words & common) for language, common in _FUNCTION_WORDS.items()}
        best = max(hits, key=lambda language: hits[language])
        return best if hits[best] >= (1 if best == "en" else 2) else None

    @cached_property
    def titled(self) -> bool:
        """It is in title case, so its capitals say nothing."""
        return len(self.words) > 4 and not any(w.text.islower() and w.kind == "content" for w in self.words)

    def has(self, word: Word) -> bool:
        return word.text in self.text if word.chinese else word.key in self.keys

    def places(self, word: Word) -> list[Word]:
        """Where it has that word. Chinese may be divided differently in two sentences."""
        if not word.chinese:
            return [own for own in self.words if own.key == word.key]
        starts = [match.start() for match in re.finditer(re.escape(word.text), self.text)]
        return [own for own in self.words if any(own.start <= start < own.end for start in starts)]

    def _words(self) -> Iterator[Word]:
        marked: dict[int, tuple[int, Kind]] = {
            m.start(): (m.end(), "negation") for m in _NEGATION.finditer(self.text)
        }
        marked |= {each.start: (each.end, "number") for each in self.quantities if not each.implied}
        clause, joins, opens, position = 0, 0, True, 0
        for start, (end, kind) in [*sorted(marked.items()), (len(self.text), (0, "filler"))]:
            if start < position:
                continue
            for piece in _PIECE.finditer(self.text, position, start):
                if not piece[0][0].isalnum():
                    clause, opens = clause + 1, opens or piece[0] in ".:!?"
                    continue
                for text, its_kind, at, tag in _classified(piece[0], piece.start()):
                    clause += text.lower() in _CONJUNCTIONS
                    joins += text == "and"
                    opens = opens or self.text[at - 1] in '"“‘'
                    yield Word(text, its_kind, at, clause, clause + joins, opens, tag)
                    opens = False
            if end:
                yield Word(self.text[start:end], kind, start, clause, clause + joins)
                opens, position = False, end


def _classified(piece: str, start: int) -> Iterator[tuple[str, Kind, int, str]]:
    if not UNSPACED_RUN.match(piece):
        word = piece.partition("'")[0]
        common = word.lower() in STOP_WORDS or stem(word.lower()) in _FRAMING
        if word.islower() or word == word.lower() or (common and word.istitle()):
            yield word, "filler" if common else "content", start, ""
        else:
            yield word, "name", start, ""
        return
    import rjieba

    offset = 0
    for word, tag in rjieba.tag(piece):
        if word in _FRAMING or tag.startswith(_FILLER_TAGS):
            yield word, "filler", start + offset, tag
        else:
            ordinary = len(word) < 2 or word in _NOT_NAMES or _ORDINARY_SHAPE.search(word)
            is_name = not ordinary and (tag in _NAME_TAGS or piece.startswith(_BODIES, offset + len(word)))
            yield word, "name" if is_name else "content", start + offset, tag
        offset += len(word)


def phrase_pattern(phrases: list[str]) -> re.Pattern[str]:
    """Matches any of them: as whole words in English, anywhere in Chinese."""
    longest_first = sorted(phrases, key=len, reverse=True)
    choices = (rf"(?<![A-Za-z]){each}s?(?![A-Za-z])" if each.isascii() else each for each in longest_first)
    return re.compile("|".join(choices))
