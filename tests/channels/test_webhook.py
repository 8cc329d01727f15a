"""The webhook, and with it the HTTP outcomes that every hook shares."""

import asyncio
import base64
import socket
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
import standardwebhooks

from prefect_digest.errors import DigestError
from tests.support.messages import channel, message, parse, send
from tests.support.ports import free_port
from tests.support.web import Reply, Web


def hook(url, **keys):
    return {"type": "webhook", "url": url} | keys


@pytest.fixture
def secure_web(server_tls):
    server = Web()
    server.socket = server_tls.wrap_socket(server.socket, server_side=True)
    with server:
        yield server


def test_it_posts_markdown_and_data_under_one_idempotency_key(web):
    report = message([], markdown="# 早报", data={"report_id": "r1", "markdown": "not this"})
    to = hook(web.add("/hook", ""), headers={"Authorization": "Bearer letmein"})

    outcomes = [send(to, report, key="r1-0").status for _ in range(2)]

    assert outcomes == ["sent", "sent"]
    for request in web.requests:
        assert request.json == {"title": "Morning brief", "report_id": "r1", "markdown": "# 早报"}
        assert request.headers["Idempotency-Key"] == "r1-0"
        assert request.headers["Authorization"] == "Bearer letmein"
        assert request.headers["Content-Type"] == "application/json"
        assert "Webhook-Signature" not in request.headers


@pytest.mark.parametrize(
    ("secret", "verifying_key"),
    [("whsec_" + base64.b64encode(b"k" * size).decode(), b"k" * size) for size in (24, 25, 26)]
    + [("any words 密钥", "any words 密钥".encode())],
)
def test_the_standard_webhooks_library_verifies_the_signature(web, secret, verifying_key):
    send(hook(web.add("/hook", ""), secret=secret), message([], markdown="早报"))

    (request,) = web.requests
    verifier = standardwebhooks.Webhook(verifying_key)
    assert verifier.verify(request.body, dict(request.headers))["markdown"] == "早报"
    with pytest.raises(standardwebhooks.WebhookVerificationError):
        verifier.verify(request.body + b" ", dict(request.headers))


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        ((200, 201, 202), ("sent", False)),
        ((301, 307, 308, 400, 401, 403, 404, 409, 410, 413, 501), ("failed", True)),
        ((408, 429, 500, 503), ("failed", False)),
        ((302, 303, 502, 504, 520, 524), ("unknown", False)),
    ],
)
def test_each_status_has_its_outcome_and_no_redirect_is_followed(web, statuses, expected):
    elsewhere = {"Location": web.add("/elsewhere", "")}
    for status in statuses:
        outcome = send(hook(web.add("/hook", Reply("", status, elsewhere))))
        assert (outcome.status, outcome.permanent) == expected, status
    assert [request.path for request in web.requests] == ["/hook"] * len(statuses)


@pytest.mark.parametrize(
    "body",
    [
        {"ok": False},
        {"success": False, "error": "no room"},
        {"error": {"message": "no room"}},
        {"errors": ["no room"]},
        {"status": "error"},
        {"errcode": 93000, "errmsg": "invalid"},
        {"code": 19002, "msg": "params error"},
    ],
)
def test_a_200_with_an_error_in_the_body_is_failed(web, body):
    assert send(hook(web.add("/hook", body))).status == "failed"


@pytest.mark.parametrize(
    "body",
    [
        "Thanks, no error",
        ["error"],
        {"ok": True},
        {"error": None, "errors": []},
        {"errcode": 0, "errmsg": "ok"},
        {"code": 200, "message": "queued"},
        {"code": 10000, "msg": "Success"},
        "x" * 1_000_000,
    ],
    ids=lambda body: str(body)[:30],
)
def test_a_200_that_only_resembles_an_error_is_sent(web, body):
    assert send(hook(web.add("/hook", body))).status == "sent"


def test_retry_after_is_read_as_seconds_or_a_date(web):
    def asked(value):
        return send(hook(web.add("/hook", Reply("", 429, {"Retry-After": value})))).retry_after

    assert asked("12") == 12
    assert 500 < asked(format_datetime(datetime.now(UTC) + timedelta(minutes=10), usegmt=True)) <= 600
    assert [asked("soon"), asked("nan"), asked("-5")] == [None, None, 0]


def test_a_refused_connection_is_failed_and_worth_another_try():
    outcome = send(hook(f"http://127.0.0.1:{free_port()}/hook"))

    assert (outcome.status, outcome.permanent, outcome.error) == (
        "failed",
        False,
        "the connection was refused",
    )


def test_a_timeout_before_anything_is_written_is_failed():
    with socket.create_server(("127.0.0.1", 0)) as never_shakes_hands:
        outcome = send(hook(f"https://127.0.0.1:{never_shakes_hands.getsockname()[1]}/", timeout="200ms"))

    assert (outcome.status, outcome.error) == ("failed", "no connection within 0.2s")


def test_a_hang_up_after_the_request_is_unknown_and_is_not_repeated(web):
    assert send(hook(web.add("/hook", None))).status == "unknown"
    assert len(web.requests) == 1


def test_a_reply_that_breaks_off_is_unknown_unless_its_status_refused(web):
    def broken_off(status):
        return send(hook(web.add("/hook", Reply('{"ok": f', status, {"Content-Length": 99})))).status

    assert [broken_off(200), broken_off(503)] == ["unknown", "failed"]


def test_a_reply_that_trickles_cannot_outlast_the_timeout(web):
    def trickle(request):
        request.handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        for _ in range(200):
            request.handler.wfile.write(b" ")
            time.sleep(0.05)

    assert send(hook(web.add("/hook", trickle), timeout="500ms")).error == "no answer within 0.5s"


def test_a_certificate_that_is_not_trusted_is_failed(secure_web):
    to = hook(secure_web.add("/hook", "").replace("http", "https"))

    outcome = send(to)

    assert (outcome.status, secure_web.requests) == ("failed", [])
    with pytest.raises(DigestError, match="certificate is not trusted"):
        channel(to).check()


def test_it_sends_over_tls_to_an_authority_that_the_environment_names(secure_web, trusted):
    to = hook(secure_web.add("/hook", "").replace("http", "https"))
    script = f"from tests.support.messages import send; print(send({to}).status)"

    # In a process of its own, since the authorities are read once.
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "sent\n"


def test_check_makes_no_request(web):
    channel(hook(web.add("/hook", ""))).check()

    assert web.requests == []


def test_a_proxy_from_the_environment_is_used_unless_the_host_is_exempt(web, monkeypatch):
    to = hook(web.add("/hook", ""))
    with Web() as proxy:
        proxy.add("/hook", "")
        monkeypatch.setenv("HTTP_PROXY", proxy.url())
        assert send(to).status == "sent"
        assert (proxy.requests[0].handler.path, web.requests) == (to["url"], [])

        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        assert send(to).status == "sent"
        assert (len(proxy.requests), len(web.requests)) == (1, 1)


def test_a_proxy_that_refuses_the_tunnel_is_failed(web, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", web.url())

    outcome = send(hook(f"https://127.0.0.1:{free_port()}/hook"))

    assert (outcome.status, outcome.error) == ("failed", "the proxy refused the connection with HTTP 501")


def test_it_can_be_called_under_a_running_event_loop(web):
    async def flow():
        return send(hook(web.add("/hook", "")))

    assert asyncio.run(flow()).status == "sent"


def test_a_receiver_deduplicates_only_if_the_job_says_so(web):
    url = web.add("/hook", Reply("still working on it", 409))

    assert not channel(hook(url)).deduplicates
    assert channel(hook(url, idempotent=True)).deduplicates
    assert send(hook(url, idempotent=True)).status == "unknown"


def test_a_login_in_the_address_is_used_and_never_shown(web):
    to = hook(web.add("/hook", Reply("no reader:hunter22 here", 401)).replace("//", "//reader:hunter22@"))

    outcome = send(to)

    assert (
        web.requests[0].headers["Authorization"] == "Basic " + base64.b64encode(b"reader:hunter22").decode()
    )
    assert "hunter22" not in outcome.error
    assert parse(to).label == f"webhook at 127.0.0.1:{web.server_port}"


def test_an_echoed_header_is_not_shown(web):
    url = web.add("/hook", Reply("the key letmein has expired", 401))

    outcome = send(hook(url, headers={"Authorization": "Bearer letmein"}))

    assert outcome.error == "HTTP 401: the key ********** has expired"
