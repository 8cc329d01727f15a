"""Finding what a claim rests on among the things that the run read, and checking it against that."""

import heapq
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from textwrap import wrap

from prefect_digest.agents import results
from prefect_digest.agents.session import Session
from prefect_digest.agents.transcript import Step
from prefect_digest.memory import words
from prefect_digest.records import Claim, Item
from prefect_digest.reports import check
from prefect_digest.reports.sentences import addresses_a_model, terms
from prefect_digest.text import letters_of, one_line, strings_in
from prefect_digest.tools.errors import ToolError

_MOST_PASSAGES = 20_000
"""Of one result."""
_LONGEST_PASSAGE = 600
_CANDIDATES = 4
_SHORTEST_QUOTE = 8
_OWN_WORDS = 4
_JSON_OBJECT = re.compile(r'((?:"[^"{}]{1,80}": ?)?\{[^{}]*\})')
# They give back what a model wrote, or what another result holds.
_NOT_SOURCES = {"read_result", "recall"}


@dataclass(frozen=True)
class Passage:
    key: str
    item: Item
    text: str

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms(self.text)

    @cached_property
    def squeezed(self) -> str:
        return letters_of(self.text)

    def claim(self, text: str, language: str) -> Claim:
        origin = self.item.model_dump(include={"url", "outlet", "published"})
        is_unverified = text != self.text and check.is_unverified(text, self.text, language)
        return Claim(text=text, quote=self.text, unverified=is_unverified, **origin)


@dataclass(frozen=True)
class Judged:
    passage: Passage | None
    """What supports it or, if it has a fault, what it truly quoted or plainly retells."""
    fault: str = ""


class Evidence:
    """The passages of a run's completed reads. A model's own words do not count for coming back in one."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.sources = {
            step.key: step
            for step in session.transcript.steps
            if step.is_read
            and step.status == "completed"
            and step.tool not in _NOT_SOURCES
            and not step.is_invented
        }
        self._passages: dict[str, list[Passage]] = {}

    def judge(self, text: str, source: str = "", quote: str = "") -> Judged:
        """The cited result is searched first. A true statement is not lost for citing the wrong one."""
        cited = [key for key in self.sources if key == source.strip("[] ")]
        others = [key for key in reversed(self.sources) if key not in cited]
        first = Judged(None, "nothing that was read in this run says so")
        nearest = None
        for keys in filter(None, (cited, others)):
            passages = [passage for key in keys for passage in self.passages(key)]
            quoted = list(islice(_quoted(passages, quote), _CANDIDATES))
            wanted = terms(f"{text} {quote}")
            alike = heapq.nlargest(_CANDIDATES, passages, key=lambda passage: len(passage.terms & wanted))
            for passage in [*quoted, *(each for each in alike if each.terms & wanted)]:
                if text == passage.text or not (faults := self._faults(text, passage, passage in quoted)):
                    return Judged(passage)
                if first.passage is None and passage in quoted:
                    first = Judged(passage, "; ".join(faults[:2]))
                elif nearest is None and _retells(text, passage):
                    nearest = Judged(passage, "; ".join(faults[:2]))
        return nearest if nearest and first.passage is None else first

    def _faults(self, text: str, passage: Passage, is_quoted: bool) -> list[str]:
        language = self.session.job.language
        # Where the check cannot compare words, it is not left to pick the passage as well.
        if not is_quoted and check.is_unverified(text, passage.text, language):
            return ["it needs a quote"]
        return [fault.detail for fault in check.faults(text, passage.text, language)]

    def passages(self, key: str) -> list[Passage]:
        if key not in self._passages:
            self._passages[key] = []
            with suppress(ToolError):
                found = islice(self._read(self.sources[key]), _MOST_PASSAGES)
                self._passages[key] = [each for each in found if not self.is_own(key, each.text)]
        return self._passages[key]

    def is_own(self, key: str, text: str) -> bool:
        """Whether this holds a statement that the model gave to that call or an earlier one."""
        squeezed = letters_of(text)
        return any(said in squeezed for said in self._said[key])

    @cached_property
    def _said(self) -> dict[str, list[str]]:
        said: list[str] = []
        by_key = {}
        for step in self.session.transcript.steps:
            given = {name: value for name, value in step.arguments.items() if name != "reason"}
            # Searching for some words, and then finding them, is no echo.
            is_search = step.tool in ("web_search", "scan_log", *_NOT_SOURCES) or not step.tool
            for text in () if is_search else strings_in(given):
                phrases = [*_sentences(text), *text.split("'")[1::2]]
                said = said + [letters_of(each) for each in phrases if _is_statement(each)]
            by_key[step.key] = said
        return by_key

    def _read(self, step: Step) -> Iterator[Passage]:
        context, entry = self.session.reading(), self.session.stage.entry(step.key)
        if not (entry and entry.output):
            return
        output = results.whole(context, entry.output)
        for item in output.items:
            dated = item.model_copy(
                update={"published": item.published or entry.at, "text": "", "summary": ""}
            )
            for text in (*_sentences(item.body), *_sentences(item.title)):
                yield Passage(step.key, dated, text)
        if output.items:
            return
        call = Item(url="", title=step.heading, outlet=step.name, published=entry.at)
        for text in _sentences(output.text or output.summary):
            yield Passage(step.key, call, text)
        if not output.text:
            yield from (Passage(step.key, call, text) for text in _sentences(results.row_text(output.values)))
        for row in results.rows_of(context, output):
            if not addresses_a_model(row):
                yield from (Passage(step.key, call, text) for text in _pieces(one_line(row)))


def _retells(text: str, passage: Passage) -> bool:
    """Whether half of its words are in that passage."""
    said = terms(text)
    return len(said & passage.terms) >= max(2, len(said) / 2)


def _is_statement(text: str) -> bool:
    return len(text.split()) >= _OWN_WORDS or (words.is_unspaced(text) and len(text) >= 2 * _OWN_WORDS)


def _sentences(text: str) -> Iterator[str]:
    """In JSON each innermost object is one, so that no claim can join one's name to another's value."""
    if text.lstrip().startswith(('{"', "{\n", "[{", "[\n")):
        parts = (part.strip(" ,[]") for part in _JSON_OBJECT.split(one_line(text)))
        yield from (each for part in parts if not addresses_a_model(part) for each in _pieces(part))
        return
    for paragraph in filter(None, map(one_line, text.splitlines())):
        for sentence in words.sentences(paragraph):
            if addresses_a_model(sentence):
                break  # The rest of the paragraph is what it wants said.
            yield from _pieces(sentence)


def _pieces(text: str) -> list[str]:
    if len(text) > _LONGEST_PASSAGE:
        return wrap(text[: 20 * _LONGEST_PASSAGE], _LONGEST_PASSAGE, break_on_hyphens=False)
    return [text] if letters_of(text) else []


def _quoted(passages: list[Passage], quote: str) -> Iterator[Passage]:
    """Whole sentences, so that a quote cannot clip a "not" away. One that spans a few gives them as one."""
    wanted = letters_of(quote)
    if len(wanted.encode()) < _SHORTEST_QUOTE:
        return
    squeezed = [passage.squeezed for passage in passages]
    for count in (1, 2, 3):
        starts = [at for at in range(len(passages)) if wanted in "".join(squeezed[at : at + count])]
        for first, *rest in (passages[at : at + count] for at in starts):
            if all(each.item is first.item for each in rest):
                yield from (first, *rest)
                if rest:
                    yield Passage(first.key, first.item, " ".join(each.text for each in (first, *rest)))
        if starts:
            return
