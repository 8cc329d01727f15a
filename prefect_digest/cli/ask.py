"""`ask`: jobs in plain words."""

import shlex
import sys
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from prefect_digest.cli.approval import decide_on_terminal
from prefect_digest.cli.common import echo_json, echo_result, json_option, printable, quieten_prefect
from prefect_digest.errors import DigestError, JobError
from prefect_digest.secrets import redact

if TYPE_CHECKING:
    from prefect_digest.asking.proposal import Proposal
    from prefect_digest.asking.wording import Wording
    from prefect_digest.flows.managing import Manager

_YES = ("y", "yes", "ok", "是", "是的", "好", "好的", "可以", "确认", "确定")
_NO = ("", "n", "no", "cancel", "不", "否", "不要", "不用", "取消")
_GOODBYE = ("exit", "quit", "退出")


@click.command()
@click.argument("request", nargs=-1)
@click.option(
    "--yes", "-y", is_flag=True, help="Confirm whatever job it proposes. Approvals are still asked for."
)
@click.option(
    "--model", default="", help="A chat model. By default PREFECT_DIGEST_MODEL, or your jobs' model."
)
@click.option("--timezone", default="", help="By default that of your jobs, or else this machine's.")
@click.option(
    "--dir",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder of jobs. By default the one that `up` serves, or else this one.",
)
@click.option("--pool", help="The work pool of your own workers, in place of `up`.")
@json_option
def ask(
    request: tuple[str, ...],
    yes: bool,
    model: str,
    timezone: str,
    folder: Path | None,
    pool: str | None,
    as_json: bool,
) -> None:
    """Schedule and manage jobs in plain words.

    It shows each job, and saves it once you confirm. With no REQUEST it is a conversation.
    """
    quieten_prefect()
    from prefect_digest import server
    from prefect_digest.asking.conversation import settings_for
    from prefect_digest.flows.launching import reach_server
    from prefect_digest.flows.managing import Manager
    from prefect_digest.flows.serving import own_pool
    from prefect_digest.ledger import open_ledger

    if as_json and not request:
        raise JobError("--json needs a REQUEST")
    if request and not "".join(request).strip():
        raise JobError("the request is empty")
    served, ledger = server.served_folder(), open_ledger()
    root = (folder or served or Path()).resolve()
    manager = Manager(ledger, root, pool or own_pool(ledger), model, timezone)
    reach_server()
    if pool:
        manager.check_pool()
    terminal = _Terminal(manager, yes, as_json, is_served=bool(pool) or served == root)
    if request:
        status = terminal.handle(" ".join(request))
        while terminal.correction and not as_json:
            status = terminal.handle(terminal.correction)
        raise click.exceptions.Exit(status)
    settings_for(manager.project())
    click.echo("Say what you want done, and when. Ctrl-D ends the conversation.", err=True)
    while (said := terminal.correction or _read("> ")) is not None and said.lower() not in _GOODBYE:
        try:
            if said:
                terminal.handle(said)
        except DigestError as error:
            click.echo(printable(f"Error: {redact(str(error))}"), err=True)


def _read(prompt: str) -> str | None:
    """None at the end of the input."""
    if sys.stdin.isatty() and sys.stdout.isatty():
        with suppress(ImportError):  # It gives `input` the arrow keys, and erases a wide character whole.
            import readline  # noqa: F401
        try:
            return input(prompt).strip()
        except EOFError:
            click.echo()
            return None
    click.echo(prompt, nl=False, err=True)
    line = sys.stdin.readline()
    if not (line and sys.stdin.isatty()):
        click.echo(err=True)
    return line.strip() if line else None


@dataclass
class _Terminal:
    manager: "Manager"
    yes: bool
    as_json: bool
    is_served: bool
    mid_line: bool = field(default=False, init=False)
    correction: str = field(default="", init=False)
    """What was typed in place of yes or no, such as "make it 10". It is the next request."""

    def __post_init__(self) -> None:
        from prefect_digest.asking.conversation import Conversation

        self.conversation = Conversation(self.manager.ledger, self)

    def working(self, activity: str) -> None:
        self._end_line()
        click.secho(printable(f"· {activity}"), dim=True, err=True)

    def saying(self, text: str) -> None:
        click.echo(printable(text), nl=False, err=self.as_json)
        self.mid_line = True

    def _end_line(self) -> None:
        if self.mid_line:
            click.echo(err=self.as_json)
        self.mid_line = False

    def _say(self, *lines: str, indent: str = "") -> None:
        self._end_line()
        click.echo(printable(f"\n{indent}".join(lines)), err=self.as_json)

    def handle(self, said: str) -> int:
        """Returns the exit status."""
        from prefect_digest import trace
        from prefect_digest.asking.wording import Wording
        from prefect_digest.running.results import Usage, explain

        now, self.correction = self.manager.clock(), ""
        answer: dict[str, Any] = {"reply": "", "jobs": [], "changes": [], "error": None}
        timeline: list[trace.Event] = []

        def list_jobs() -> list[str]:
            self._say(*(listing := self.manager.listing(proposer.project, words)))
            return listing

        try:
            proposer = self.manager.proposer(self.conversation.hear(said), now)
            words = Wording(proposer.said)
            with trace.listening(timeline.append):
                turn = self.conversation.answer(proposer, list_jobs)
            answer |= {"reply": turn.reply, "jobs": turn.listing}
            for proposal in turn.proposals:
                answer["changes"].append(self._settle(proposal, now, words))
            if not (turn.proposals or turn.listing):  # Whatever the model has claimed.
                self._say(f"({words.say('nothing')})")
        except DigestError as error:
            answer["error"] = explain(error)
            raise
        finally:
            self._end_line()
            if self.as_json:
                echo_json(answer | {"usage": Usage.of(timeline).model_dump()})
        return int(any(change["status"] in ("unconfirmed", "failed") for change in answer["changes"]))

    def _settle(self, proposal: "Proposal", now: datetime, words: "Wording") -> dict[str, Any]:
        from prefect_digest.jobs.fields import folded

        manager, job = self.manager, proposal.job
        times = [at.astimezone(job.zone).isoformat() for at in manager.times(proposal, now)]
        change = {"action": proposal.verb, "job": job.name, "file": str(proposal.file), "next": times}
        self._say(*manager.describe(proposal, now, words), indent="  ")
        if proposal.needs_confirming and not self.yes:
            typed = _read(f"{words.say('confirm')} [y/N] ")
            if (choice := folded(typed or "").rstrip(".!。")) not in _YES:
                self._say(words.say("not this") + f" {words.say('nobody')}" * (typed is None))
                self.conversation.note(f"The user did not confirm {job.name}, so that was not done.")
                if typed and choice not in _NO:
                    self.correction = f"{self.correction} {typed}".strip()
                return change | {"status": "unconfirmed" if typed is None else "declined"}
        done = manager.carry_out(proposal, words)
        if proposal.verb in ("run_now", "do_now"):
            return change | self._run(proposal)
        self._say(done)
        self.conversation.note(done)
        if proposal.verb in ("create", "change", "resume") and not self.is_served:
            self._say(
                words.say("not served", command=shlex.join(["prefect-digest", "up", str(manager.root)]))
            )
        return change | {"status": "done"}

    def _run(self, proposal: "Proposal") -> dict[str, Any]:
        from prefect_digest.flows.launching import run_here

        with redirect_stdout(sys.stderr):
            result = run_here(proposal.job, {"file": str(proposal.file)})
        result = decide_on_terminal(result)
        # The report is not given to the model: it is made of fetched text, which must not steer this.
        self.conversation.note(f"It was run, and ended as {result.status}.")
        if not self.as_json:
            if result.status == "delivered" and result.report and not result.is_action:
                from prefect_digest.reports.markup import without_images

                self._say(without_images(Path(result.report.path).read_text("utf-8")))
            echo_result(result)
        return {"status": "done" if result.ok else "failed", "result": result.to_json()}
