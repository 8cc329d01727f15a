"""The pipeline: step cards, checked as a whole before any of them runs."""

from collections.abc import Iterable
from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from prefect_digest.jobs.fields import Duration, folded
from prefect_digest.jobs.spec import key_of, unknown
from prefect_digest.pipelines.arguments import expressions_in
from prefect_digest.pipelines.cards import Condition, Step
from prefect_digest.pipelines.expressions import names_in
from prefect_digest.pipelines.graph import Graph
from prefect_digest.pipelines.names import Key, meaning
from prefect_digest.secrets import expand
from prefect_digest.tools.inputs import TakesTables
from prefect_digest.tools.settings import ToolJob
from prefect_digest.tools.tool import Tool

MOST_STEPS = 500


class Pipeline(ToolJob):
    """Data collection, checks, sync and number reports, from step cards."""

    kind: Annotated[Literal["pipeline"], BeforeValidator(folded)] = "pipeline"
    steps: Annotated[list[Step], Field(min_length=1, max_length=MOST_STEPS)]
    send_when: Condition | None = None
    """Report only when this starts to hold, and when it stops."""
    lookback: Duration = timedelta(days=7)
    """How far back the time window reaches until a run has succeeded."""
    parallel: Annotated[int, Field(ge=1, le=64)] = 8
    """How many steps work at once."""

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.steps)

    def tool_uses(self) -> list[tuple[str, Tool, dict[str, Any]]]:
        return [(f"step {step.id}", step.definition, step.arguments) for step in self.steps]

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        for step in self.graph.order:
            try:
                self._check_step(step)
            except ValueError as error:
                raise ValueError(f"step '{step.id}': {error}") from None
        self._check_names(None, "send_when", filter(None, [self.send_when]))
        if len(briefs := [step.id for step in self.steps if step.tool == "brief"]) > 1:
            raise ValueError(
                f"step '{briefs[1]}': a job has one memory of news; add its sources to '{briefs[0]}'"
            )
        return self

    def require_secrets(self, action: str) -> None:
        for step in self.steps:
            is_vital = step.on_failure in ("fail", "diagnose") and not (
                step.when or self.graph.covers[step.id]
            )
            is_done = step.id in self.graph.before.get(action.rstrip("?"), ()) and not step.definition.undoer
            if step.id == action or (is_vital and not is_done and step.tool != "brief"):
                expand(str(step.arguments))

    def _check_step(self, step: Step) -> None:
        if step.system and step.system not in self.limits:
            cause = unknown("system", step.system, self.limits) if self.limits else "the job has no 'limits'"
            raise ValueError(f"system: {cause}")
        if step.on_failure == "diagnose" and not self.model:
            raise ValueError("on_failure: diagnose needs the job's 'model'")
        if step.tool == "brief" and hasattr(news := step.definition.arguments, "brief_for"):
            news.model_validate(step.arguments, context={"folder": self.folder}).brief_for(self)
        if issubclass(arguments := step.definition.arguments, TakesTables):
            known = {key_of(key): value for key, value in step.arguments.items() if not expressions_in(value)}
            arguments.check_needs(known, self.graph.inputs[step.id])
        self._check_names(step, "with", expressions_in(step.arguments))
        self._check_names(step, "when", filter(None, [step.when]))
        self._check_names(step, "expect", step.expect)

    def _check_names(self, step: Step | None, key: Key, expressions: Iterable[str]) -> None:
        try:
            for name in (name for text in expressions for name in names_in(text)):
                meaning(name, self.graph, step, key)
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from None
