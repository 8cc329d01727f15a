"""An agent's task: the real agent, tools, ledger, gate and outbox, with a clock that skips each wait.

Prefect is left out, since it would really wait.
"""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from prefect_digest.agents.waking import wakes_at
from prefect_digest.delivery import gate
from prefect_digest.ledger import open_ledger
from prefect_digest.ledger.drafts import Decision
from prefect_digest.running.decisions import decide
from tests.support.agents import DirectStage, play


@dataclass
class Start:
    at: datetime
    woken_by: str = ""
    run_id: str | None = None


class SkippingStage(DirectStage):
    can_wake = True

    def __init__(self, agenda, run):
        super().__init__(run)
        self.agenda = agenda

    def wake(self, at, key, *, anew):
        address = f"{self.id}/{key}"
        self.agenda[address] = Start(at, address, None if anew else self.id)
        return address

    def call_off(self, flow_run):
        self.agenda.pop(flow_run, None)

    def is_woken(self, wait):
        return self.clock() >= wakes_at(wait)


def run_agent(world):
    task, ledger = world.task, open_ledger()
    file = world.write_job("watch", task.agent)
    agenda = dict(enumerate(map(Start, [task.start, *(task.start + delay for delay in task.again)])))
    unasked = math.inf if task.agent.get("approval") == "never" else 0

    def go(run_id, woken_by="", approvals=0):
        with world.allowing(unasked + approvals):
            stage, now = partial(SkippingStage, agenda), world.now.astimezone(UTC)
            return play(file, run_id, stage, now, "its schedule", woken_by)

    while due := [key for key, start in agenda.items() if start.at <= task.end]:
        start = agenda.pop(min(due, key=lambda key: agenda[key].at))
        world.now = start.at
        result = go(start.run_id, start.woken_by)
        while result["status"] == "awaiting_approval":
            draft = gate.reload(ledger, result["report"]["id"])
            if not (choice := world.decision_on(draft)):
                break
            decide(ledger, draft, Decision(choice=choice, by="the task", at=datetime.now(UTC)))
            result = go(result["run_id"], approvals=choice == "approve")
        world.outcome = result.get("outcome") or result["status"]
        world.remarks += [f"{each['source']}: {each['error']}" for each in result["failures"]]
