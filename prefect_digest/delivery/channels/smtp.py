"""One SMTP conversation, step by step, since only a break in its last step leaves the outcome open."""

import contextlib
import re
import smtplib
import ssl
import time
from typing import TYPE_CHECKING

from prefect_digest.delivery.channel import Outcome
from prefect_digest.secrets import redact
from prefect_digest.text import one_line

if TYPE_CHECKING:
    from prefect_digest.delivery.channels.mail import Mail


class _Refused(Exception):
    def __init__(self, reason: str, permanent: bool = True) -> None:
        super().__init__(reason)
        self.permanent = permanent


def converse(mail: "Mail", content: bytes | None) -> Outcome:
    """Send `content`. With none, go as far as naming the recipients and leave."""
    conversation = _Conversation(mail)
    try:
        return Outcome("sent", redact(conversation.hold(content)))
    except _Refused as refusal:
        return Outcome("failed", redact(str(refusal)), permanent=refusal.permanent)
    except ssl.SSLCertVerificationError as error:
        return Outcome("failed", f"the mail server's certificate is not trusted ({error.verify_message})")
    except OSError as error:  # Every error of smtplib is one.
        if conversation.handed_over:
            return Outcome(
                "unknown", redact(f"the mail server took the message but did not answer ({error})")
            )
        server = f"{mail.host}:{mail.server_port}"
        return Outcome("failed", redact(f"cannot talk to {server} ({error}); check host, port and security"))
    finally:
        conversation.end()


class _Conversation:
    def __init__(self, mail: "Mail") -> None:
        self.mail = mail
        self.deadline = time.monotonic() + mail.timeout.total_seconds()
        self.handed_over = False
        self._server: smtplib.SMTP | None = None

    @property
    def server(self) -> smtplib.SMTP:
        """The connection, with what is left of the time for its next step."""
        left = max(self.deadline - time.monotonic(), 0.001)
        if self._server is None:
            host, port = self.mail.host, self.mail.server_port
            if self.mail.encryption == "tls":
                self._server = smtplib.SMTP_SSL(
                    host, port, timeout=left, context=ssl.create_default_context()
                )
            else:
                self._server = smtplib.SMTP(host, port, timeout=left)
        elif self._server.sock:
            self._server.sock.settimeout(left)
        return self._server

    def hold(self, content: bytes | None) -> str:
        """Returns who was refused, if others were not."""
        self._open()
        size = [f"SIZE={len(content)}"] if content and self.server.has_extn("size") else []
        _expect(250, self.server.mail(self.mail.author.addr_spec, size), "the sender or the message's size")
        refused = self._name_recipients()
        if content:
            _expect(354, self.server.docmd("DATA"), "the message")
            self.server.send(re.sub(rb"(?m)^\.", b"..", content))
            self.handed_over = True  # Until it reads the closing dot, a server delivers nothing.
            self.server.send(b".\r\n")
            code, words = self.server.getreply()
            if not 200 <= code < 600:
                raise smtplib.SMTPException("its reply made no sense")
            _expect(250, (code, words), "the message")
        return refused

    def end(self) -> None:
        if self._server:
            with contextlib.suppress(OSError), contextlib.closing(self._server):
                self.server.quit()

    def _open(self) -> None:
        try:
            self.server.ehlo_or_helo_if_needed()
            if self.mail.encryption == "starttls":
                if not self.server.has_extn("starttls"):
                    raise _Refused("the mail server offers no encryption; `security: none` sends without it")
                self.server.starttls(context=ssl.create_default_context())
                self.server.ehlo_or_helo_if_needed()
            if self.mail.password:
                self._log_in(
                    self.mail.username or self.mail.author.addr_spec, self.mail.password.get_secret_value()
                )
        except smtplib.SMTPResponseException as error:
            is_login = isinstance(error, smtplib.SMTPAuthenticationError)
            what = "the username and password" if is_login else "the connection"
            raise _refusal(error.smtp_code, error.smtp_error, what) from None

    def _log_in(self, username: str, password: str) -> None:
        if not self.server.has_extn("auth"):
            raise _Refused("the mail server offers no login; leave out the password, or set `security`")
        if not (username + password).isascii():
            raise _Refused("the username and password must be ASCII")
        self.server.login(username, password)

    def _name_recipients(self) -> str:
        replies = {recipient: self.server.rcpt(recipient) for recipient in self.mail.recipients}
        refusals = [_refusal(code, words, who) for who, (code, words) in replies.items() if code // 100 != 2]
        reasons = "; ".join(map(str, refusals))
        if len(refusals) == len(replies):
            raise _Refused(reasons, all(refusal.permanent for refusal in refusals))
        return reasons


def _expect(wanted: int, reply: tuple[int, bytes], what: str) -> None:
    if reply[0] // 100 != wanted // 100:
        raise _refusal(*reply, what)


def _refusal(code: int, words: bytes | str, what: str) -> _Refused:
    said = one_line(words.decode(errors="replace") if isinstance(words, bytes) else words)
    return _Refused(f"the mail server refused {what} ({code} {said})", permanent=code >= 500)
