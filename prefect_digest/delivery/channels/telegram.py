"""Telegram, through a bot."""

import json
import re
from dataclasses import replace
from datetime import datetime
from html import escape
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, SecretStr

from prefect_digest.delivery.channel import Outcome
from prefect_digest.delivery.channels.chat import Chat, Limits, not_understood
from prefect_digest.delivery.channels.hook import HttpChannel, web_address
from prefect_digest.delivery.channels.markup import Markup, silenced
from prefect_digest.delivery.channels.replies import Reply, Request, to_json
from prefect_digest.delivery.channels.splitting import Page
from prefect_digest.jobs.fields import Secret
from prefect_digest.secrets import REFERENCE
from prefect_digest.sources.retries import seconds_to_wait

_HTML = Markup(
    lambda text: escape(silenced(text), quote=False),
    link='<a href="{url}">{text}</a>',
    strong="<b>{text}</b>",
    escape_url=escape,
)
_AS_SHOWN = Markup(silenced, link="{text}", strong="{text}")


def _token(written: SecretStr) -> SecretStr:
    token = written.get_secret_value().strip()
    if not (REFERENCE.search(token) or re.fullmatch(r"[0-9]+:[A-Za-z0-9_-]+", token)):
        raise ValueError("expected the token that @BotFather gave, such as 123456:ABC-DEF")
    return SecretStr(token)


def _chat(written: str) -> str:
    if not (REFERENCE.search(written) or re.fullmatch(r"-?[0-9]+|@\w+", written)):
        raise ValueError("expected a number such as -1001234567890, or a public channel's @name")
    return written


class Telegram(Chat, HttpChannel):
    """Sends the report to a Telegram chat, group or channel through a bot."""

    type: Literal["telegram"] = "telegram"
    service: ClassVar[str] = "Telegram"
    limits: ClassVar[Limits] = Limits(
        4_096, "characters", seconds_apart=3, styled_spans=100, link_bytes=4_000
    )

    token: Annotated[Secret, AfterValidator(_token)]
    """The bot's token, from @BotFather."""
    chat_id: Annotated[str, AfterValidator(_chat)]
    """The chat's number, or a public channel's @name. The bot must be a member."""
    thread_id: int | None = None
    """The topic to post in, in a group that has topics."""
    api_url: Annotated[str, AfterValidator(web_address)] = "https://api.telegram.org"
    """The address of the Bot API, if you run a server or relay of your own."""

    @property
    def label(self) -> str:
        return f"{super().label} chat {self.chat_id}"

    @property
    def address(self) -> str:
        return self._method("sendMessage")

    @property
    def destination(self) -> str:
        # A renewed token keeps the bot's number, and reaches the same people.
        bot = self.token.get_secret_value().partition(":")[0]
        return f"{bot} {self.chat_id} {self.thread_id}"

    def counted(self, page: Page) -> str:
        return _AS_SHOWN.page(page)

    def payload(self, page: Page) -> dict[str, Any]:
        return {"text": _HTML.page(page), "parse_mode": "HTML", "link_preview_options": {"is_disabled": True}}

    def request(self, part: str, key: str, now: datetime) -> Request:
        thread = {"message_thread_id": self.thread_id} if self.thread_id else {}
        return Request(self.address, to_json({"chat_id": self.chat_id, **thread, **json.loads(part)}))

    def accepted(self, reply: Reply) -> Outcome:
        match reply.fields.get("ok"):
            case True:
                return Outcome("sent")
            case False:
                return Outcome("failed", reply.summary)
        return not_understood(reply)

    def refused(self, reply: Reply, now: datetime) -> Outcome:
        outcome = super().refused(reply, now)
        match reply.fields:
            case {"parameters": {"retry_after": seconds}}:
                return replace(outcome, retry_after=seconds_to_wait(seconds, now))
        return outcome

    def check(self) -> None:
        question = Request(self._method("getChat"), to_json({"chat_id": self.chat_id}))
        self.ask(question, "check the token and chat_id, and that the bot is in the chat")

    def _method(self, name: str) -> str:
        return f"{self.api_url.rstrip('/')}/bot{self.token.get_secret_value()}/{name}"
