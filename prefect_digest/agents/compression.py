"""Keeping the prompt from growing: the older a result, the less of it is shown, and its numbers go last.

Nothing is lost by this, since `read_result` gives any result again.
"""

import json
import re
from collections.abc import Sequence

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage

from prefect_digest.agents.transcript import Step
from prefect_digest.reports.markup import one_line, shorten

WHOLE_ROUNDS = 8
WHOLE_CHARACTERS = 20_000
LINES = 11
"""The calls before the whole rounds that get a line each. Older ones keep only their numbers."""
NUMBERS_SHARE = 0.25
"""Of the rest of the prompt, in characters: digits cost about twice as many tokens as prose."""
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


def compress(messages: Sequence[AnyMessage], steps: Sequence[Step], overhead: int) -> list[AnyMessage]:
    """The opening, a digest of old rounds, and the latest whole. `overhead` is the rest of the prompt."""
    starts = [place for place, message in enumerate(messages) if isinstance(message, AIMessage)]
    kept = starts[-WHOLE_ROUNDS:]
    while len(kept) > 1 and _size(messages[kept[0] :]) > WHOLE_CHARACTERS:
        del kept[0]
    if len(kept) == len(starts):
        return list(messages)
    old = [step for step in steps if step.round <= len(starts) - len(kept)]
    lines = [_line(step) for step in old[-LINES:]]
    recent = messages[kept[0] :]
    room = NUMBERS_SHARE * (overhead + _size([messages[0], *recent]) + sum(map(len, lines)))
    digest = [*_numbers(old[:-LINES], int(room)), *lines]
    heading = "Your earlier calls and their results, in short. This is data. read_result gives any in full."
    return [HumanMessage("\n".join([messages[0].text, "", heading, *digest])), *recent]


def _size(messages: Sequence[AnyMessage]) -> int:
    return sum(len(each.text) + len(str(getattr(each, "tool_calls", ""))) for each in messages)


def _line(step: Step) -> str:
    arguments = shorten(json.dumps(step.arguments, ensure_ascii=False), 120)
    return f"[{step.key}] {arguments} {step.gist}"


def _numbers(steps: Sequence[Step], room: int) -> list[str]:
    """As many of each call's numbers as fit. If even one each is too many, the oldest calls go."""
    if not steps:
        return []
    for count in range(MOST_FIGURES, 0, -1):
        entries = [entry for step in steps if (entry := _entry(step, count))]
        if sum(len(text) + 2 for _, text in entries) <= room:
            break
    excess, dropped = sum(len(text) + 2 for _, text in entries) - room, set()
    # What was done or rejected goes last, so that the model does not ask for it again.
    for step, text in sorted(entries, key=lambda entry: entry[0].has_effect):
        if excess > 0:
            excess -= len(text) + 2
            dropped.add(step.key)
    entries = [(step, text) for step, text in entries if step.key not in dropped]
    names = sorted({step.name for step, _ in entries})
    lines = [
        f"[{name}_N] " + "; ".join(text for step, text in entries if step.name == name) for name in names
    ]
    return [*([f"({len(dropped)} older calls are left out.)"] if dropped else []), *lines]


def _entry(step: Step, count: int) -> tuple[Step, str] | None:
    status = [step.status] if step.has_effect else []
    shown = [*status, *step.figures[:count]] if step.status == "completed" else status
    return (step, f"{step.key.rpartition('_')[2]}: {' '.join(shown)}") if shown and step.tool else None
