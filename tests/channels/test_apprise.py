import logging
import re
import threading

import pytest
from apprise.plugins.custom_json import NotifyJSON
from apprise.plugins.slack import NotifySlack

from tests.support.chat import TOKEN
from tests.support.mail import MailServer
from tests.support.messages import HOSTILE_HEADLINES, channel, chinese_report, message, send, story
from tests.support.ports import free_port
from tests.support.web import Reply


def through_apprise(web, reply="", query="", **keys):
    return {"type": "apprise", "url": web.add(f"/{TOKEN}", reply).replace("http", "json") + query} | keys


def test_it_sends_plain_text_with_its_links(web):
    assert send(through_apprise(web)).status == "sent"

    (request,) = web.requests
    assert request.json["title"] == "Morning brief"
    assert request.json["message"] == "Headline\n• A claim. — Courier ( https://news.example/a )"


@pytest.mark.parametrize(("size", "in_bytes"), [(160, False), (2048, True), (4000, False)])
def test_a_long_report_keeps_to_the_limit_that_apprise_knows(web, monkeypatch, size, in_bytes):
    monkeypatch.setattr(NotifyJSON, "body_maxlen", size)
    monkeypatch.setattr(NotifyJSON, "maxlen_in_bytes", in_bytes)
    monkeypatch.setattr(NotifyJSON, "title_maxlen", 0)
    sender = channel(through_apprise(web))

    outcomes = {sender.send(part, "key").status for part in sender.compose(chinese_report())}

    bodies = [request.json["message"] for request in web.requests]
    assert outcomes == {"sent"}
    assert 1 < len(bodies) <= 8
    assert all(len(body.encode() if in_bytes else body) <= size for body in bodies)
    assert re.search(r"另有\d+条", bodies[-1] + bodies[-2])


def test_hostile_headlines_mention_nobody_even_where_apprise_would_let_them(web, monkeypatch):
    monkeypatch.setattr(NotifySlack, "webhook_url", web.url("/services"))
    web.add("/services/T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ", "ok")
    to = {"type": "apprise", "url": "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ"}

    outcome = send(to, message([story(headline, []) for headline in HOSTILE_HEADLINES], HOSTILE_HEADLINES[0]))

    assert outcome.status == "sent"
    sent = str(web.requests[0].json)
    assert "channel" in sent
    assert not re.search(r"<[!@#a]|(?<!\w)@\w|@everyone|https://evil", sent)


def test_a_service_that_takes_html_gets_escaped_text():
    with MailServer() as smtp:
        url = f"mailto://127.0.0.1:{smtp.port}?from=digest@example.org&to=reader@example.org"
        outcome = send({"type": "apprise", "url": url}, message([story("1 < 2 <b>", ["A claim."])]))

    assert outcome.status == "sent"
    assert "<b>" not in smtp.received[0].text
    assert "https://news.example/a" in smtp.received[0].text


@pytest.mark.parametrize("reply", [Reply("", 500), Reply("", 307, {"Location": "/elsewhere"}), None])
def test_any_failure_is_unknown_and_is_tried_once_whatever_the_address_asks(web, reply):
    outcome = send(through_apprise(web, reply, "?retry=3&wait=0&optional=yes&redirect=yes"))

    assert (outcome.status, len(web.requests)) == ("unknown", 1)


def test_a_stalled_service_is_unknown(web):
    released = threading.Event()

    outcome = send(through_apprise(web, lambda request: released.wait(30) and None, timeout="300ms"))
    released.set()

    assert outcome.status == "unknown"


def test_the_address_reaches_no_log_and_no_error(web, caplog):
    caplog.set_level(logging.DEBUG)
    echoing = through_apprise(web, lambda request: Reply(request.path, 404))
    closed = {"type": "apprise", "url": f"json://127.0.0.1:{free_port()}/{TOKEN}"}

    errors = [send(echoing).error, send(closed).error]

    assert "404" in errors[0]
    assert TOKEN not in caplog.text + "".join(errors)
    logging.getLogger("apprise").warning("Another user of Apprise")
    assert "Another user of Apprise" in caplog.text
