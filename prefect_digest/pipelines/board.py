"""Where a run's steps stand, and what follows for the others. It decides, and does nothing."""

from datetime import datetime, timedelta
from functools import partial
from typing import Any

from prefect_digest import storage
from prefect_digest.jobs.pipeline import Pipeline
from prefect_digest.jobs.spec import key_of, unknown
from prefect_digest.ledger import Ledger
from prefect_digest.ledger.calls import CallEntry, Status
from prefect_digest.ledger.progress import Mark
from prefect_digest.pipelines import arguments
from prefect_digest.pipelines.cards import Step
from prefect_digest.pipelines.expressions import Name, NoValue, evaluate
from prefect_digest.pipelines.names import OF_AN_ENTRY, Key, Meaning, meaning
from prefect_digest.pipelines.past import Past, start_of
from prefect_digest.records import Failure
from prefect_digest.running.calls import Call
from prefect_digest.secrets import redact
from prefect_digest.tools.errors import PassingError, ToolError
from prefect_digest.tools.output import Output


class Board:
    def __init__(self, job: Pipeline, run_id: str, now: datetime, past: Past, ledger: Ledger) -> None:
        self.job, self.graph, self.run_id, self.now = job, job.graph, run_id, now
        self.past, self.ledger = past, ledger
        self.entries: dict[str, CallEntry] = {}
        """Of the steps that have ended. Each step's thread adds its own."""

    def entry(self, step: Step, status: Status, note: str = "", **rest: Any) -> CallEntry:
        return CallEntry(
            run_id=self.run_id,
            key=step.id,
            job=self.job.name,
            position=self.graph.position[step.id],
            at=self.now,
            tool=step.tool,
            status=status,
            note=redact(note),
            **rest,
        )

    def with_status(self, *statuses: Status) -> list[CallEntry]:
        entries = (self.entries.get(id) for id in self.graph.steps)
        return [entry for entry in entries if entry and entry.status in statuses]

    def standing_in(self, id: str) -> CallEntry:
        """A step's entry, or that of the step which has read in its place."""
        entry, fallback = self.entries[id], self.graph.fallback.get(id)
        if entry.failure and fallback in self.entries and fallback:
            is_like = (
                self.graph.steps[fallback].definition.is_gated == self.graph.steps[id].definition.is_gated
            )
            return self.standing_in(fallback) if is_like else entry
        return entry

    def output(self, id: str) -> Output | None:
        entry = self.standing_in(id)
        return entry.output if entry.status in ("completed", "stale") else None

    def inputs_of(self, step: Step) -> dict[str, Output]:
        return {id: output for id in self.graph.inputs[step.id] if (output := self.output(id))}

    def hold_back(self, step: Step) -> CallEntry | None:
        """Its entry, if the step is not to run now. Raises `ToolError` if its `when` is at fault."""
        before = [self.entries[id] for id in self.graph.after[step.id]]
        if waiting := next((entry for entry in before if entry.status == "waiting"), None):
            return self.entry(step, "waiting", f"waits for {waiting.key}")
        covered = self.graph.covers[step.id]
        if covered and not any(self.entries[id].failure for id in covered):
            return self.entry(step, "skipped", f"not needed, as {' and '.join(covered)} did not fail")
        if lacking := next((id for id in self.graph.inputs[step.id] if not self.output(id)), None):
            return self.entry(step, "skipped", f"{lacking}, which it needs, gave nothing")
        if step.when:
            holds, values = self.evaluate(step.when, step, "when")
            if not holds:
                return self.entry(step, "skipped", f"not so that {step.when}" + f": {values}" * bool(values))
        return None

    def call(self, step: Step) -> Call:
        """Raises `DigestError` if a value does not fit its argument, or a secret is missing."""
        bound, shown = arguments.bind(
            step.definition,
            step.arguments,
            self.job.folder,
            lambda text: self.evaluate(text, step, "with")[0],
        )
        return Call(
            key=step.id,
            tool=step.definition,
            arguments=bound,
            shown=shown,
            position=self.graph.position[step.id],
            inputs=self.inputs_of(step),
            previous=self.past.previous(step.id, step.tool),
            timeout=step.timeout,
            retries=step.retries,
            system=step.system,
            approval=step.approval,
            check=partial(self._check, step),
        )

    def _check(self, step: Step, output: Output) -> None:
        for condition in step.expect:
            holds, values = self.evaluate(
                condition, step, "expect", self.entry(step, "completed", output=output)
            )
            if not holds:
                raise PassingError(f"expected {condition}" + f", but {values}" * bool(values))

    def after_failure(self, step: Step, failed: CallEntry) -> CallEntry:
        """What the card's `on_failure` makes of a step whose attempts are over."""
        changes: dict[str, Any] = {"status": "failed", "note": failed.failure}
        if step.on_failure == "skip" or step.fallback:
            then = f"{step.fallback} is run instead" if step.fallback else "skipped"
            changes = {"status": "skipped", "note": f"{failed.failure}; {then}"}
        elif step.on_failure == "use_last_good":
            good = self.past.last_good(step.id, step.tool)
            if good and all(storage.exists(self.ledger, file) for file in good.output.all_files):
                output = good.output.model_copy(update={"stale_since": good.output.stale_since or good.at})
                changes = {
                    "status": "stale",
                    "output": output,
                    "note": f"{failed.failure}; last good output used",
                }
            else:
                changes["note"] = f"{failed.failure}; no earlier run has left a good output to use"
        return failed.model_copy(update=changes)

    @property
    def failures(self) -> list[Failure]:
        failed = (self.entries[id] for id in self.graph.steps if id in self.entries)
        return [Failure(source=entry.key, error=entry.note) for entry in failed if entry.failure]

    def lost(self) -> set[str]:
        """The steps that gave nothing fresh because of a failure, their own or an earlier step's."""
        failed = {
            id for id, it in self.entries.items() if it.failure and self.standing_in(id).status != "completed"
        }
        return failed | {id for id in self.entries if not self.output(id) and self.graph.before[id] & failed}

    def went_through(self) -> set[str]:
        """The steps whose fresh output no later step has lost."""
        done = {entry.key for entry in self.with_status("completed")}
        return done.difference(*(self.graph.before[id] for id in self.lost()))

    def evaluate(
        self, text: str, step: Step | None, key: Key, own: CallEntry | None = None
    ) -> tuple[Any, str]:
        """An expression's value, and the values of its names in words."""

        def look_up(name: Name) -> Any:
            meant = meaning(name, self.graph, step, key)
            if meant.step is None:
                return self._of_run(meant.value, step)
            if meant.earlier:
                previous = self.past.previous(meant.step, self.graph.steps[meant.step].tool)
                return _values(previous).get(meant.value) if previous else None
            if own and meant.step == own.key:
                return _of_step(meant, own, own.output)
            return _of_step(meant, self.entries[meant.step], self.output(meant.step))

        return evaluate(text, look_up, self.job.zone)

    def window_mark(self, step: Step) -> Mark | None:
        return self.past.success(step.id, step.tool) or self.past.success(start_of(step.id), step.tool)

    def _of_run(self, name: str, step: Step | None) -> Any:
        if name == "window.start":
            starts = filter(None, map(self.window_mark, [step] if step else self.job.steps))
            start = max((mark.at for mark in starts), default=self.now - self.job.lookback)
            return start.replace(microsecond=0)
        today = self.now.astimezone(self.job.zone).date()
        return {"today": today, "yesterday": today - timedelta(days=1)}.get(
            name, self.now.replace(microsecond=0)
        )


def _values(output: Output) -> dict[str, Any]:
    own = {"summary": output.summary, "text": output.text, "cursor": output.cursor}
    rows = {"rows": output.table.rows} if output.table else {}
    return own | {"aside": output.aside.rows if output.aside else 0} | output.values | rows


def _of_step(meant: Meaning, entry: CallEntry, output: Output | None) -> Any:
    is_stale = bool(output and output.stale_since)
    standing = dict(zip(OF_AN_ENTRY, (bool(entry.failure), not output, is_stale, entry.failure), strict=True))
    values = standing | (_values(output) if output else {})
    for name in (meant.value, *(each for each in values if key_of(each) == key_of(meant.value))):
        if name in values:
            return values[name]
    if not output:
        raise NoValue(f"{entry.key} gave nothing, so {meant.value} has no value")
    raise ToolError(f"{entry.key} gave no such value: {unknown('name', meant.value, values)}")
