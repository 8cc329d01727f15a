"""Keeping the prompt from growing: the older a result, the less of it is shown, and its numbers go last.

Nothing is lost by this, since `read_result` gives any result again.
"""

import json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage

from prefect_digest.agents.transcript import Step
from prefect_digest.text import one_line, shorten

WHOLE_ROUNDS = 8
WHOLE_CHARACTERS = 20_000
LINES = 11
"""The calls before the whole rounds that get a line each. Older ones keep only their numbers."""
NUMBERS_SHARE = 0.45
"""The most that those numbers add to the rest of the prompt."""
MOST_FIGURES = 24
_LONGEST_GIST = 320

_FIGURE = re.compile(r"(?<![A-Za-z\d_.])[-−]?[$€£¥]?\d{1,20}(?:[.,:/-]\d{1,20}){0,6}[%万亿]?")
_CLAUSE_END = re.compile(r"(?<=[.!?;,])\s+|[\n。！？；，]")


def figures_of(text: str, arguments: dict[str, object]) -> list[str]:
    """Its numbers in order, with those that only echo the call's arguments last."""
    asked = set(_FIGURE.findall(json.dumps(arguments, ensure_ascii=False)))
    return sorted(dict.fromkeys(_FIGURE.findall(text)), key=asked.__contains__)[:MOST_FIGURES]


def gist_of(text: str) -> str:
    """The text if it is short. Otherwise its opening and the clauses with numbers, then just numbers."""
    if len(text) <= _LONGEST_GIST:
        return one_line(text)
    first, *rest = map(one_line, _CLAUSE_END.split(text))
    clauses = [shorten(first, 80), *dict.fromkeys(clause for clause in rest if _FIGURE.search(clause))]
    gist = shorten("; ".join(clauses), _LONGEST_GIST)
    kept = set(_FIGURE.findall(gist))
    others = [figure for figure in figures_of(text, {}) if figure not in kept]
    return f"{gist} (also {' '.join(others)})" if others else gist


def compress(messages: Sequence[AnyMessage], steps: Sequence[Step], overhead: str) -> list[AnyMessage]:
    """The opening, a digest of old rounds, and the latest whole. `overhead` is the rest of the prompt."""
    starts = [place for place, message in enumerate(messages) if isinstance(message, AIMessage)]
    kept = starts[-WHOLE_ROUNDS:]
    while len(kept) > 1 and sum(len(_text(each)) for each in messages[kept[0] :]) > WHOLE_CHARACTERS:
        del kept[0]
    if len(kept) == len(starts):
        return list(messages)
    old = [step for step in steps if step.round <= len(starts) - len(kept)]
    lines = [_line(step) for step in old[-LINES:]]
    recent = messages[kept[0] :]
    rest = "".join([overhead, *map(_text, [messages[0], *recent]), *lines])
    digest = [*_numbers(old[:-LINES], NUMBERS_SHARE * _fewest_tokens(rest)), *lines]
    heading = "Your earlier calls and their results, in short. This is data. read_result gives any in full."
    return [HumanMessage("\n".join([messages[0].text, "", heading, *digest])), *recent]


def _text(message: AnyMessage) -> str:
    calls = message.tool_calls if isinstance(message, AIMessage) else []
    return message.text + "".join(f"{call['name']}{call['args']}" for call in calls)


def _fewest_tokens(text: str) -> float:
    return len(text) / 4


def _line(step: Step) -> str:
    arguments = shorten(json.dumps(step.arguments, ensure_ascii=False), 120)
    return f"[{step.key}] {arguments} {step.gist}"


def _numbers(steps: Sequence[Step], room: float) -> list[str]:
    """As many of each call's numbers as fit. If even one each is too many, the oldest calls go.

    Each character is taken for a token, as some tokenizers take each digit.
    """
    # What was done or rejected goes last, so that the model does not ask for it again.
    telling = sorted((step for step in steps if _shown(step, 1)), key=lambda step: step.has_effect)

    def fits(kept: Sequence[Step], count: int) -> bool:
        return sum(map(len, _listed(kept, count))) <= room

    dropped = bisect_left(range(len(telling)), True, key=lambda start: fits(telling[start:], 1))
    kept = telling[dropped:]
    count = bisect_left(range(1, MOST_FIGURES + 1), True, key=lambda count: not fits(kept, count))
    return [*([f"({dropped} older calls are left out.)"] if dropped else []), *_listed(kept, count)]


def _shown(step: Step, count: int) -> str:
    status = [step.status] if step.has_effect else []
    return " ".join([*status, *step.figures[:count]] if step.status == "completed" else status)


def _listed(steps: Sequence[Step], count: int) -> list[str]:
    """A line for each tool. Of calls that follow each other, only each tenth is numbered."""
    lines: dict[str, list[str]] = defaultdict(list)
    places = {(step.name, step.place) for step in steps}
    for step in sorted(steps, key=lambda step: step.place):
        follows = (step.name, step.place - 1) in places and step.place % 10 != 1
        lines[step.name].append(("" if follows else f"#{step.place}=") + _shown(step, count))
    return [f"[{name}_#] {';'.join(entries)}" for name, entries in lines.items()]
