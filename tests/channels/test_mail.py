import base64
import json

import pytest

from prefect_digest.errors import DigestError
from tests.support.mail import MailServer
from tests.support.messages import HOSTILE_HEADLINES, channel, chinese_report, message, parse, send
from tests.support.ports import free_port


@pytest.fixture
def smtp():
    with MailServer() as server:
        yield server


def test_a_long_chinese_report_arrives_whole_as_text_and_html(smtp):
    text = chinese_report().text.replace("\n", "") + "\n.\n..a line of dots\n"
    report = message([], "澜江早报", text=text, html=f"<p>{text}</p>\n")

    outcome = send(smtp.channel(**{"from": "早报 <digest@example.org>"}), report)

    (mail,) = smtp.received
    assert (outcome.status, outcome.error) == ("sent", "")
    assert (mail.subject, mail.text, mail.html) == ("澜江早报", report.text, report.html)
    assert (mail.sender, mail.message["From"]) == ("digest@example.org", "早报 <digest@example.org>")
    assert mail.raw.isascii()
    assert max(map(len, mail.raw.splitlines())) <= 998


@pytest.mark.parametrize(
    "title",
    [*HOSTILE_HEADLINES, "Hi\r\nBcc: thief@evil.example", "=?utf-8?q?Hi=0D=0ABcc:_thief@evil.example?="],
)
def test_a_title_cannot_add_a_header(smtp, title):
    assert send(smtp.channel(), message([], title)).status == "sent"

    (mail,) = smtp.received
    assert mail.recipients == ["reader@example.org"]
    assert "Bcc" not in mail.message
    assert mail.subject.isprintable()


def test_every_attempt_at_one_part_has_one_message_id(smtp):
    for key in ("first", "first", "second"):
        send(smtp.channel(), key=key)

    first, again, second = (mail.message["Message-ID"] for mail in smtp.received)
    assert first == again != second


def test_data_images_become_inline_parts(smtp):
    picture = bytes(range(256))
    tag = f'<img alt="chart" src="data:image/png;base64,{base64.b64encode(picture).decode()}">'

    send(smtp.channel(), message([], html=tag * 2))

    (mail,) = smtp.received
    (image,) = (part for part in mail.message.walk() if part.get_content_type() == "image/png")
    assert image.get_content() == picture
    assert image.get_content_disposition() == "inline"
    assert mail.html.strip() == f'<img alt="chart" src="cid:{image["Content-ID"].strip("<>")}">' * 2


def test_recipients_are_read_as_people_type_them_and_blind_copies_stay_blind(smtp):
    to = smtp.channel(
        to='a@example.org; "Desk, Night" <b@example.org>，a@example.org',
        cc=["c@bücher.example"],
        bcc="d@example.org",
    )

    send(to)

    (mail,) = smtp.received
    assert mail.recipients == ["a@example.org", "b@example.org", "c@xn--bcher-kva.example", "d@example.org"]
    assert b"d@example.org" not in mail.raw
    assert "d@example.org" in parse(to).label


def test_if_some_are_refused_the_rest_get_it_and_the_outcome_says_who(smtp):
    smtp.refuse["gone@example.org"] = "550 No such user"

    outcome = send(smtp.channel(to=["gone@example.org", "reader@example.org"]))

    assert outcome.status == "sent"
    assert "gone@example.org (550 No such user)" in outcome.error
    assert smtp.received[0].recipients == ["reader@example.org"]


@pytest.mark.parametrize(("reply", "permanent"), [("451 Try later", False), ("554 Never", True)])
def test_a_refusal_is_permanent_only_if_its_code_says_so(smtp, reply, permanent):
    smtp.refuse["gone@example.org"] = smtp.after_data = reply

    for to in ("gone@example.org", "reader@example.org"):
        outcome = send(smtp.channel(to=to))
        assert (outcome.status, outcome.permanent) == ("failed", permanent)
        assert reply in outcome.error
    assert smtp.received == []


@pytest.mark.parametrize("fault", ["hang up", "stall"])
def test_a_server_that_takes_the_mail_and_does_not_answer_is_unknown(smtp, fault):
    smtp.after_data = fault

    assert send(smtp.channel(timeout="2s")).status == "unknown"
    assert len(smtp.received) == 1


def test_a_hang_up_before_the_mail_is_handed_over_is_failed():
    class HangsUp(MailServer):
        async def handle_RCPT(self, server, *_):
            server.transport.abort()
            return "250 OK"

    with HangsUp() as smtp:
        outcome = send(smtp.channel())

    assert (outcome.status, outcome.permanent) == ("failed", False)


def test_a_refused_connection_is_failed(smtp):
    outcome = send(smtp.channel(port=free_port()))

    assert (outcome.status, outcome.permanent) == ("failed", False)


def test_a_mail_past_the_servers_size_is_refused_for_good():
    with MailServer(data_size_limit=10_000) as smtp:
        outcome = send(smtp.channel(), chinese_report())

    assert (outcome.status, outcome.permanent) == ("failed", True)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"host": "smtp.example.org"}, ("starttls", 587)),
        ({"host": "smtp.example.org", "port": 25}, ("starttls", 25)),
        ({"host": "smtp.example.org", "port": "465"}, ("tls", 465)),
        ({"host": "smtp.example.org", "security": "SSL"}, ("tls", 465)),
        ({"host": "192.0.2.1"}, ("starttls", 587)),
        ({"host": "localhost.example.org"}, ("starttls", 587)),
        ({"host": "localhost"}, ("none", 25)),
        ({"host": "::1", "port": 1025}, ("none", 1025)),
    ],
)
def test_only_a_server_on_this_machine_goes_unencrypted_by_default(keys, expected):
    mail = parse({"type": "mail", "from": "a@example.org", "to": "b@example.org"} | keys)

    assert (mail.encryption, mail.server_port) == expected


@pytest.mark.parametrize(("security", "option"), [("starttls", "tls_context"), ("tls", "ssl_context")])
def test_it_logs_in_over_tls(server_tls, trusted, security, option):
    with MailServer(login=("digest@example.org", "app-password"), **{option: server_tls}) as smtp:
        right = send(smtp.channel(security=security, password="app-password"))
        wrong = send(smtp.channel(security=security, password="wrong-password"))

    assert right.status == "sent"
    assert [mail.encrypted for mail in smtp.received] == [True]
    assert (wrong.status, wrong.permanent) == ("failed", True)
    assert "username and password" in wrong.error


def test_nothing_goes_to_a_server_without_tls_or_with_a_strange_certificate(smtp, server_tls):
    with MailServer(tls_context=server_tls) as stranger:
        untrusted = send(stranger.channel(security="starttls"))
    plain = send(smtp.channel(security="starttls"))

    assert smtp.received == stranger.received == []
    assert "certificate is not trusted" in untrusted.error
    assert "offers no encryption" in plain.error


def test_check_tries_the_login_and_recipients_and_sends_nothing():
    with MailServer(login=("desk", "app-password")) as smtp:
        smtp.refuse["gone@example.org"] = "550 No such user"
        login = {"username": "desk", "password": "app-password"}
        channel(smtp.channel(**login)).check()
        with pytest.raises(DigestError, match="username and password"):
            channel(smtp.channel(username="desk", password="wrong-password")).check()
        with pytest.raises(DigestError, match=r"refused gone@example\.org"):
            channel(smtp.channel(**login, to="gone@example.org, reader@example.org")).check()

    assert smtp.received == []


def test_every_key_can_come_from_the_environment(smtp, monkeypatch):
    values = {
        "host": "127.0.0.1",
        "port": smtp.port,
        "from": "a@example.org",
        "to": "b@example.org, c@example.org",
    }
    for key, value in values.items():
        monkeypatch.setenv(f"MAIL_{key}", str(value))
    written = {"type": "smtp"} | {key: f"${{MAIL_{key}}}" for key in values}

    assert send(written).status == "sent"
    assert smtp.received[0].recipients == ["b@example.org", "c@example.org"]
    assert parse(json.loads(parse(written).model_dump_json())) == parse(written)
