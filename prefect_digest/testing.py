"""Testing a job or a flow of your own, with nothing sent and none of your state touched."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal
from unittest.mock import patch

from pydantic import Field

from prefect_digest import server
from prefect_digest.delivery.channel import Channel, Outcome
from prefect_digest.errors import NotFound
from prefect_digest.flows import desk
from prefect_digest.flows.launching import run_here
from prefect_digest.jobs.loading import load_job
from prefect_digest.ledger import open_ledger
from prefect_digest.ledger.drafts import Decision, Draft
from prefect_digest.records import Message
from prefect_digest.running.results import Result, result_of, standing_of


@dataclass(frozen=True)
class Sent:
    to: str
    """The channel, as an approver sees it."""
    message: Message

    @property
    def markdown(self) -> str:
        return self.message.markdown


@dataclass
class Sandbox:
    sent: list[Sent] = field(default_factory=list)
    """What any channel would have got, oldest first: reports, messages and notices."""

    @property
    def pending(self) -> list[Draft]:
        return desk.pending()[0]

    def run(self, file: str | Path, as_of: datetime | None = None) -> Result:
        """Run a job file, as `prefect-digest run` does."""
        return run_here(load_job(file), {"file": str(Path(file).resolve()), "as_of": as_of})

    def approve(self, report_id: str | None = None) -> Result:
        """Approve this draft, or the only one that waits. An approved action is really carried out."""
        return self._decide(report_id, "approve")

    def reject(self, report_id: str | None = None) -> Result:
        return self._decide(report_id, "reject")

    def _decide(self, report_id: str | None, choice: Literal["approve", "reject"]) -> Result:
        meant = [draft for draft in self.pending if report_id in (None, draft.id)]
        if len(meant) != 1:
            raise NotFound(f"{len(meant)} such drafts wait for a decision, and it must be one")
        ledger = open_ledger()
        decided = desk.carry_out(ledger, meant[0], Decision(choice=choice, by="a test", at=datetime.now(UTC)))
        return standing_of(ledger, decided.run_id) or result_of(ledger, decided)


class _Recorder(Channel):
    """Takes a channel's place. With no default for `type`, no job can name it."""

    shown: str
    written: str
    record: object = Field(exclude=True)

    @property
    def label(self) -> str:
        return self.shown

    @property
    def destination(self) -> str:
        return self.written

    def compose(self, message: Message) -> list[str]:
        return [message.model_dump_json()]

    def send(self, part: str, key: str) -> Outcome:
        assert isinstance(self.record, list)
        self.record.append(Sent(self.shown, Message.model_validate_json(part)))
        return Outcome("sent")


@contextmanager
def sandbox() -> Iterator[Sandbox]:
    """An empty state folder, and a record in place of every channel, whose secrets are then not needed.

    Flows run on the Prefect server that is configured, or else on Prefect's test server.
    """
    box = Sandbox()

    def recorder(channel: Channel) -> Channel:
        written = channel.model_dump_json() + channel.label
        return _Recorder(type=channel.type, shown=channel.label, written=written, record=box.sent)

    with ExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory(prefix="prefect-digest-"))
        ours = {"PREFECT_DIGEST_HOME": folder, "PREFECT_DIGEST_LEDGER": "", "PREFECT_DIGEST_STORAGE": ""}
        stack.enter_context(patch.dict(os.environ, ours))
        stack.enter_context(patch("prefect_digest.delivery.recipients.resolve", recorder))
        if not server.configured_url():
            from prefect.testing.utilities import prefect_test_harness

            stack.enter_context(prefect_test_harness(server_startup_timeout=server.START_SECONDS))
        stack.callback(open_ledger().engine.dispose)
        yield box
