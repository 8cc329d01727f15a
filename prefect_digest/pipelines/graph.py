"""How a pipeline's steps depend on one another."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from prefect_digest.jobs.spec import key_of, unknown
from prefect_digest.pipelines.cards import Step


class Graph:
    """Raises `ValueError` for an id that is given twice, a step that does not exist, or a cycle."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = {step.id: step for step in steps}
        self._by_spelling: dict[str, Step] = {}
        for step in steps:  # Tables ignore letter case, and conditions cannot tell - from _.
            if self._by_spelling.setdefault(key_of(step.id), step) is not step:
                raise ValueError(f"step '{step.id}': another step has this id")
        self.fallback = {
            step.id: self._known(step, "on_failure", step.fallback) for step in steps if step.fallback
        }
        self.covers = {id: [each for each, it in self.fallback.items() if it == id] for id in self.steps}
        """The steps whose failure makes this one run."""
        needs = {step.id: [self._known(step, "needs", each) for each in step.needs] for step in steps}
        self.inputs = {id: [each for each in needs[id] if each not in self.covers[id]] for id in needs}
        self.after = {
            id: list(dict.fromkeys([*self.covers[id], *self._with_fallbacks(self.inputs[id], id)]))
            for id in self.steps
        }
        """The steps that must have ended before this one starts."""
        try:
            self.order = [self.steps[id] for id in TopologicalSorter(self.after).static_order()]
        except CycleError as error:
            cycle = error.args[1][::-1]
            raise ValueError(f"step '{cycle[0]}': a cycle, as {' waits for '.join(cycle)}") from None
        self.position = {step.id: number for number, step in enumerate(steps)}
        self.before: dict[str, set[str]] = {}
        """As `after`, and the steps before those."""
        for step in self.order:
            self.before[step.id] = set(self.after[step.id]).union(
                *(self.before[id] for id in self.after[step.id])
            )
        needed = {each for inputs in self.inputs.values() for each in inputs}
        self.last = [id for id in self.steps if id not in needed and not self.covers[id]]
        """The steps that nothing needs."""

    def find(self, name: str) -> Step | None:
        return self._by_spelling.get(key_of(name))

    def _known(self, step: Step, key: str, name: str) -> str:
        if found := self.find(name):
            return found.id
        raise ValueError(f"step '{step.id}': {key}: {unknown('step', name, self.steps)}")

    def _with_fallbacks(self, ids: list[str], waiter: str) -> list[str]:
        found = list(ids)
        for id in found:
            if id in self.fallback and self.fallback[id] not in (*found, waiter):
                found.append(self.fallback[id])
        return found
