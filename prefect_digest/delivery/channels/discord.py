"""Discord, through a channel's webhook."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

from prefect_digest.delivery.channel import Outcome
from prefect_digest.delivery.channels.chat import Chat, Limits, not_understood
from prefect_digest.delivery.channels.hook import Hook, with_query
from prefect_digest.delivery.channels.markup import MARKDOWN
from prefect_digest.delivery.channels.replies import Reply, Request
from prefect_digest.delivery.channels.splitting import Page
from prefect_digest.sources.retries import seconds_to_wait


class Discord(Chat, Hook):
    """Posts the report to a Discord channel through its webhook."""

    type: Literal["discord"] = "discord"
    service: ClassVar[str] = "Discord"
    # An embed's description holds twice as much as a plain message.
    limits: ClassVar[Limits] = Limits(4_096, "characters", seconds_apart=2)

    def counted(self, page: Page) -> str:
        return MARKDOWN.page(page)

    def payload(self, page: Page) -> dict[str, Any]:
        return {"embeds": [{"description": self.counted(page)}], "allowed_mentions": {"parse": []}}

    def request(self, part: str, key: str, now: datetime) -> Request:
        # Without `wait`, a message that was not saved gets no error.
        return Request(with_query(self.address, wait="true"), part)

    def accepted(self, reply: Reply) -> Outcome:
        if "id" in reply.fields or reply.status == 204:
            exhausted = reply.headers.get("x-ratelimit-remaining") == "0"
            reset = reply.headers.get("x-ratelimit-reset-after") if exhausted else None
            return Outcome("sent", retry_after=seconds_to_wait(reset, datetime.now(UTC)))
        return Outcome("failed", reply.summary) if "code" in reply.fields else not_understood(reply)

    def refused(self, reply: Reply, now: datetime) -> Outcome:
        outcome = super().refused(reply, now)
        asked = seconds_to_wait(reply.fields.get("retry_after"), now)
        return replace(outcome, retry_after=asked or outcome.retry_after)

    def check(self) -> None:
        self.ask(Request(self.address, method="GET"), "copy the webhook's address from Discord again")
