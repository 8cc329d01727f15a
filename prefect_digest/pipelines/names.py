"""What each name in an expression refers to. This needs no run, so it also checks the job file."""

import re
from dataclasses import dataclass
from typing import Literal

from prefect_digest.jobs.loading import written_value
from prefect_digest.jobs.spec import key_of, unknown
from prefect_digest.pipelines.cards import Step
from prefect_digest.pipelines.expressions import Name
from prefect_digest.pipelines.graph import Graph

Key = Literal["with", "when", "expect", "send_when"]

OF_THE_RUN = ("now", "today", "yesterday", "window.start", "window.end")
OF_AN_ENTRY = ("failed", "skipped", "stale", "error")
OF_AN_OUTPUT = ("rows", "aside", "summary", "text", "cursor")
_MAKES_COLUMNS = re.compile(r"(?i)(?<!count\()\*|\b(columns|unnest|union)\b")


@dataclass(frozen=True)
class Meaning:
    value: str
    step: str | None = None
    """None for a value of the run."""
    earlier: bool = False
    """Whether it is of the last successful run."""


def meaning(name: Name, graph: Graph, step: Step | None, key: Key) -> Meaning:
    """Of a name under this key of a step, or with no step in `send_when`. Raises `ValueError`."""
    if name[0] == "steps" and name[2:] and not graph.find("steps"):  # As in a template.
        name = name[1:]
    dotted = ".".join(name)
    if dotted in OF_THE_RUN:
        return Meaning(dotted)
    if step and dotted == "cursor":
        return Meaning("cursor", step.id, earlier=True)
    named = graph.find(name[0])
    match name[1:]:
        case ("previous", value) if named:
            return _given(Meaning(value, named.id, earlier=True), graph)
        case (value,) if named:
            if step and named.id not in graph.before[step.id] and not (key == "expect" and named is step):
                raise ValueError(f"'{dotted}' is of a step that this one does not need")
            return _given(Meaning(value, named.id), graph)
        case (value,) if step and name[0] == "previous":
            return _given(Meaning(value, step.id, earlier=True), graph)
        case ():
            return _given(Meaning(dotted, _implied(dotted, graph, step, key)), graph)
    if named or name[0] == "window":
        raise ValueError(unknown("name", dotted, [*OF_THE_RUN, f"{name[0]}.rows"] if named else OF_THE_RUN))
    raise ValueError(unknown("step", name[0], graph.steps))


def _implied(value: str, graph: Graph, step: Step | None, key: Key) -> str:
    """The step that a bare name is of."""
    candidates = graph.last if step is None else [step.id] if key == "expect" else graph.inputs[step.id]
    if not candidates:
        raise ValueError(unknown("name", value, [*OF_THE_RUN, "cursor"]))
    if len(candidates) > 1:
        raise ValueError(f"say which step '{value}' is of, as in {candidates[0]}.{value}")
    return candidates[0]


def _given(meant: Meaning, graph: Graph) -> Meaning:
    """Refuse a value that the step's tool is known not to give."""
    step = graph.steps[meant.step or ""]
    given = step.definition.values
    if given is not None and meant.value not in (known := [*OF_AN_OUTPUT, *OF_AN_ENTRY, *given]):
        raise ValueError(f"{step.id} gives no such value: {unknown('name', meant.value, known)}")
    is_column = meant.value not in (*OF_AN_OUTPUT, *OF_AN_ENTRY) and meant.value.isidentifier()
    if step.tool in ("sql", "query") and is_column:
        query = str(written_value(step.arguments, "query"))
        names_its_columns = re.match(r"(?i)\s*select\b", query) and not _MAKES_COLUMNS.search(query)
        if names_its_columns and meant.value.lower() not in key_of(query):
            known = [*OF_AN_OUTPUT, *OF_AN_ENTRY, *re.findall(r"(?i)\bas\s+(\w+)", query)]
            raise ValueError(f"{step.id} gives no such value: {unknown('name', meant.value, known)}")
    return meant
