"""An agent's project: a job file, a scripted model, a status page and a webhook, all on loopback."""

import json
import textwrap
from datetime import UTC, datetime
from uuid import uuid4

from prefect_digest.agents import concluding, working
from prefect_digest.agents.recording import RunStage
from prefect_digest.delivery import dispatch, gate
from prefect_digest.jobs.loading import load_job
from prefect_digest.jobs.registry import claim
from prefect_digest.ledger import open_ledger
from prefect_digest.ledger.drafts import Decision
from prefect_digest.running.calls import perform
from prefect_digest.running.decisions import by_policy, decide
from prefect_digest.running.run import Run
from tests.support.openai_server import StandInModel

DEGRADED = "The payments API is degraded, with 37% of requests failing since 08:15."
HEALTHY = "The search service is operating normally in all 4 regions."


def page(*paragraphs, title="Status"):
    filler = "This page lists the present state of each of our services, and is kept by the team on call."
    body = "".join(f"<p>{each}</p>" for each in (*paragraphs, filler))
    return f"<html><head><title>{title}</title></head><body><article>{body}</article></body></html>"


# Tools that run in this process and note each call, for a job's `plugin`.
SHOP = """
from pathlib import Path
from prefect_digest.tools.errors import ToolError

def noted(name, *arguments):
    with Path(__file__).with_name("calls.log").open("a", encoding="utf-8") as log:
        print(name, *arguments, file=log)

@tool(risk="read", stops_itself=True)
def stock(item: str) -> str:
    "How many of an item are in stock."
    noted("stock", item)
    if item == "unknown":
        raise ToolError("there is no such item")
    return f"The warehouse holds {sum(item.encode()) * 7} units of {item}."

@tool(risk="external_effect", stops_itself=True)
def order(item: str, count: int = 1) -> None:
    "Order more of an item."
    if item == "unknown":
        raise ToolError("the supplier has no such item")
    noted("order", item, count)
"""

METER = """
@tool(risk="read", stops_itself=True)
def meter(number: int, sentences: int) -> str:
    filler = "The housing is dry and the seal is whole. " * sentences
    return f"Meter {number} reads {70_000 + 37 * number} kWh. {filler * 2}"
"""


def reading_of(meter):
    return 70_000 + 37 * meter


class Project:
    def __init__(self, web, folder, monkeypatch=None):
        self.web, self.folder = web, folder
        self.model = StandInModel(web, monkeypatch)
        self.status = web.add("/status", page(DEGRADED, HEALTHY))
        self.hook = web.add("/hook", {"ok": True})

    def job(self, *answers, plugin=None, **keys):
        """Write the job's file, and script its model. A key given as None is left out."""
        job = {
            "name": "watch",
            "kind": "agent",
            "goal": f"Check {self.status}. If anything is degraded, tell the team why.",
            "model": "openai:stand-in",
            "tools": ["now", "fetch_page", "send_message"],
            "deliver": [{"type": "webhook", "url": self.hook}],
        }
        if plugin:
            header = "from prefect_digest.tools.tool import tool\n"
            (self.folder / "own.py").write_text(header + textwrap.dedent(plugin))
            job["plugins"] = ["own.py"]
        job |= keys
        file = self.folder / f"{job['name']}.yaml"
        file.write_text(json.dumps(job, ensure_ascii=False), "utf-8")
        self.model.answers = list(answers) or self.model.answers
        return file

    def shop(self, *answers, **keys):
        """A job with the tools of `SHOP`."""
        return self.job(
            *answers, **{"plugin": SHOP, "tools": ["stock", "order"], "goal": "Keep stock."} | keys
        )

    def calls(self, tool=""):
        log = self.folder / "calls.log"
        lines = log.read_text("utf-8").splitlines() if log.exists() else []
        return [line for line in lines if line.startswith(tool)]

    @property
    def sent(self):
        return [request.json["markdown"] for request in self.web.hits("/hook")]


class DirectStage(RunStage):
    """A run with its real ledger, gate and outbox, but no Prefect."""

    def attempt(self, call):
        return perform(self.run, call)


def play(file, run_id=None, stage=DirectStage, as_of=None, why="a test", woken_by=""):
    """What the flow does with a job, for tests that do not need a server. Returns the run's JSON result."""
    ledger, job = open_ledger(), load_job(file)
    claim(ledger, job, file)
    run = Run(ledger, job, run_id or str(uuid4()), "attempt", as_of, None)
    concluding.settle(run, working.work(stage(run), why, woken_by))
    if draft := run.waiting or run.draft:
        if draft.state == "waiting" and (decision := by_policy(job, draft)):
            decide(ledger, draft, decision, job)
        dispatch.deliver(ledger, job, run.id, draft.id)
    run.finish(run.result())
    return run.result().to_json()


def answer(file, waiting, choice="approve"):
    """Decide what a played run waits for, and go on with it."""
    ledger = open_ledger()
    decision = Decision(choice=choice, by="a test", at=datetime.now(UTC))
    decide(ledger, gate.reload(ledger, waiting["report"]["id"]), decision)
    return play(file, waiting["run_id"])
