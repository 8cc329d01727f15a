"""A real SMTP server on loopback, whose refusals a test sets and whose mail it reads."""

import asyncio
import email
import email.policy
from dataclasses import dataclass

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.ports import free_port


@dataclass
class Received:
    sender: str
    recipients: list[str]
    raw: bytes
    encrypted: bool

    @property
    def message(self):
        return email.message_from_bytes(self.raw, policy=email.policy.default)

    @property
    def subject(self):
        return str(self.message["Subject"])

    @property
    def text(self):
        return self.message.get_body(("plain",)).get_content().replace("\r\n", "\n")

    @property
    def html(self):
        return self.message.get_body(("html",)).get_content().replace("\r\n", "\n")


class MailServer:
    """`refuse` maps a recipient to its reply.

    `after_data` is a reply, or "hang up" or "stall" once the mail is kept.
    `login` is the (username, password) to demand. Other options go to aiosmtpd.
    """

    def __init__(self, port=None, login=None, **options):
        self.port = port or free_port()
        self.received = []
        self.refuse = {}
        self.after_data = "250 OK"
        self.login = login
        if login:
            options = {"authenticator": self._authenticate, "auth_require_tls": False} | options
        self._controller = Controller(
            self, "127.0.0.1", self.port, server_hostname="mail.example", ready_timeout=30, **options
        )

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    def channel(self, **keys):
        """The entry for a job's `deliver`."""
        addresses = {"from": "digest@example.org", "to": "reader@example.org"}
        return {"type": "mail", "host": "127.0.0.1", "port": self.port} | addresses | keys

    def _authenticate(self, server, session, envelope, mechanism, given):
        return AuthResult(
            success=(given.login.decode(), given.password.decode()) == self.login, handled=False
        )

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.login and not session.authenticated:
            return "530 Authentication required"
        if address not in self.refuse:
            envelope.rcpt_tos.append(address)
        return self.refuse.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if self.after_data[0] not in "45":
            encrypted = server.transport.get_extra_info("ssl_object") is not None
            self.received.append(Received(envelope.mail_from, envelope.rcpt_tos, envelope.content, encrypted))
        if self.after_data == "hang up":
            server.transport.abort()
        if self.after_data == "stall":
            await asyncio.Event().wait()
        return self.after_data
