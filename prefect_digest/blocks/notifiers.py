"""Sending through the notification blocks that a Prefect user already has."""

import asyncio
import inspect
import json
import re
from datetime import UTC, datetime
from typing import Any

import httpx
from prefect.blocks import notifications
from prefect.blocks.abstract import NotificationBlock, NotificationError
from prefect.blocks.core import Block
from pydantic import Field

from prefect_digest.blocks.channels import ChannelBlock
from prefect_digest.delivery.channel import Channel, Outcome
from prefect_digest.delivery.channels import Discord, Slack, Teams
from prefect_digest.delivery.channels.borrowed import Borrowed
from prefect_digest.delivery.channels.hook import Named
from prefect_digest.delivery.channels.replies import Reply, judge_status
from prefect_digest.errors import MissingSecret
from prefect_digest.text import strings_in


def channel_of(block: Block, name: str) -> Channel:
    """The channel for the block that was saved as `name`. Raises `MissingSecret`."""
    if isinstance(block, ChannelBlock):
        channel = block.channel()
    elif isinstance(block, NotificationBlock):
        channel = _own_sender(block) or _notifier(block, name)
    else:
        raise MissingSecret(f"the block {name} cannot send messages; name a Digest or notification block")
    if isinstance(channel, Named):
        return channel.model_copy(update={"name": name.partition("/")[2]})
    return channel


def _own_sender(block: NotificationBlock) -> Channel | None:
    """Where we have a channel for the block's service, it formats better and knows what arrived."""
    if isinstance(block, notifications.DiscordWebhook):
        path = f"{block.webhook_id.get_secret_value()}/{block.webhook_token.get_secret_value()}"
        return Discord.model_validate({"url": f"https://discord.com/api/webhooks/{path}"})
    if isinstance(block, notifications.SlackWebhook | notifications.MicrosoftTeamsWebhook):
        url = block.url.get_secret_value().strip()
        # Only the block itself enforces its ban on private addresses.
        if re.fullmatch(r"https?://\S+", url) and block.allow_private_urls:
            own = Slack if isinstance(block, notifications.SlackWebhook) else Teams
            return own.model_validate({"url": url})
    return None


def _notifier(block: NotificationBlock, name: str) -> Channel:
    notifier = Notifier(type="block", name=name, block=block)
    if isinstance(block, notifications.AbstractAppriseNotificationBlock) and notifier.service is None:
        raise MissingSecret(f"the block {name} holds an address that is not valid; edit it in the Prefect UI")
    return notifier


class Notifier(Borrowed):
    """Any notification block, as a channel."""

    name: str
    block: Any = Field(exclude=True, repr=False)

    @property
    def label(self) -> str:
        return f"block {self.name}"

    @property
    def destination(self) -> str:
        return json.dumps(self._settings(), sort_keys=True)

    @property
    def service(self) -> Any:
        return next(iter(getattr(self.block, "_apprise_client", ())), None)

    @property
    def secrets(self) -> list[str]:
        return list(strings_in(self._settings()))

    def notify(self, title: str, body: str) -> Outcome:
        for service in getattr(self.block, "_apprise_client", ()):
            self.restrained(service)
        try:
            with self.block.raise_on_failure():
                if inspect.iscoroutine(started := self.block.notify(body=body, subject=title)):
                    asyncio.run(started)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            return Outcome("failed", "cannot connect")
        except httpx.HTTPStatusError as error:
            reply = Reply(error.response.status_code, dict(error.response.headers), error.response.text)
            return judge_status(reply, datetime.now(UTC))
        except NotificationError as error:
            return Outcome("unknown", error.log or "the block reported a failure")
        return Outcome("sent")

    def _settings(self) -> dict[str, Any]:
        dumped = self.block.model_dump(mode="json", context={"include_secrets": True})
        return {key: value for key, value in dumped.items() if not key.startswith("_")}
