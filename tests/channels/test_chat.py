"""Every chat channel against a stand-in that enforces its service's limits and errors."""

import logging
import re
import threading

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from prefect_digest.errors import DigestError
from prefect_digest.records import Line, Section, Span
from tests.support import chat
from tests.support.messages import (
    HOSTILE_HEADLINES,
    channel,
    chinese_report,
    chinese_sentence,
    line,
    message,
    parse,
    send,
    story,
)
from tests.support.ports import free_port
from tests.support.web import Reply


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture(params=chat.SERVICES, ids=lambda service: service.type)
def service(request, web):
    return request.param(web, clock=Clock())


def deliver(service, report, **keys):
    """Send every part at the pace that the channel asks for, and return what readers got."""
    sender, before = channel(service.channel(**keys)), len(service.shown)
    parts = sender.compose(report)
    for number, part in enumerate(parts, before):
        outcome = sender.send(part, f"key-{number}")
        assert outcome.status == "sent", outcome.error
        service.clock.now += sender.seconds_between_parts
    assert len(service.shown) - before == len(parts)
    return service.shown[before:]


def test_twelve_thousand_chinese_characters_arrive_as_whole_sentences_within_each_limit(service):
    report = chinese_report()
    assert len(re.findall("[\u4e00-\u9fff]", report.text)) > 12_000

    shown = deliver(service, report)

    assert 2 <= len(shown) <= 4
    text = "\n".join(each.text for each in shown)
    told = [int(number) for number in re.findall(r"第(\d+)条新闻：", text)]
    assert told == list(range(1, len(told) + 1))
    assert re.findall(r"• (.*) — Courier", text) == [chinese_sentence(n, c) for n in told for c in (1, 2, 3)]
    assert re.findall(r"另有(\d+)条", text) == ([str(48 - len(told))] if len(told) < 48 else [])
    assert "未能读取：江湾新闻" in shown[-1].text
    for number, each in enumerate(shown, 1):
        assert each.text.strip().startswith(f"澜江早报 ({number}/{len(shown)})")


def test_a_split_that_would_fall_inside_a_link_falls_between_stories(service):
    addresses = [f"https://news.example/{number}/{'x' * 600}" for number in range(12)]
    report = message(
        [story(f"Story {n}", ["One.", "Two.", "Three."], url) for n, url in enumerate(addresses)]
    )

    shown = deliver(service, report, max_messages=10)

    assert len(shown) > 1
    assert [link for each in shown for link in each.links] == [url for url in addresses for _ in range(3)]
    for each in shown:
        assert len(each.links) == 3 * each.text.count("Story ")


@pytest.mark.parametrize("headline", HOSTILE_HEADLINES)
def test_a_headline_with_a_mention_markup_or_a_line_break_stays_text(service, headline):
    url = "https://news.example/a"
    lines = [
        line(headline, strong=True),
        line(headline),
        line(headline, url),
        line(headline, url, strong=True),
    ]

    (shown,) = deliver(service, message([Section(lines=lines, stories=1)], title=headline))

    assert shown.effects == []
    assert shown.links == [url, url]
    rows = [row for row in shown.text.splitlines() if row]
    assert [re.findall("[a-zA-Z0-9]+", row) for row in rows] == [re.findall("[a-zA-Z0-9]+", headline)] * 5


PIECES = [
    *"*_~`[]()<>!@#&|\\{}:-+=\"' \n.1中。",
    "**",
    "<!channel>",
    "everyone",
    "&lt;",
    "](",
    "http://e.example",
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)
SPANS = st.builds(
    Span, text=TEXTS, url=st.sampled_from([None, "https://news.example/a"]), strong=st.booleans()
)
LINES = st.builds(Line, spans=st.lists(SPANS, min_size=1, max_size=4), bullet=st.booleans())


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(lines=st.lists(LINES, min_size=3, max_size=12))
def test_no_text_can_add_a_link_a_mention_or_formatting(service, lines):
    (shown,) = deliver(service, message([Section(lines=lines)]))

    assert shown.effects == []
    assert set(shown.links) <= {"https://news.example/a"}


def test_ordinary_text_is_unchanged(service):
    claim = "AT&T's snake_case tool costs $4.2 million (5 < 6), says desk@news.example at 10:30."

    (shown,) = deliver(service, message([story("Prices rise: what now?", [claim])]))

    assert f"• {claim} — Courier" in shown.text
    assert "Prices rise: what now?" in shown.bold


def test_bold_that_ends_in_punctuation_is_still_bold(service):
    note = Line(spans=[Span(text="编者按：", strong=True), Span(text="今天只有一条。")])

    (shown,) = deliver(service, message([Section(lines=[note])]))

    assert "编者按：" in shown.bold


@pytest.mark.parametrize(
    ("written", "linked"),
    [
        (
            "https://news.example/a_(b)?c=1&d=<2>|3 4",
            ["https://news.example/a_%28b%29?c=1&d=%3C2%3E%7C3%204"],
        ),
        ("https://reader:hunter2@news.example/新", ["https://news.example/%E6%96%B0"]),
        ("javascript:alert(1)", []),
        ("tg://user?id=1", []),
        ("!channel", []),
    ],
)
def test_only_web_addresses_become_links_and_none_can_end_its_link(service, written, linked):
    (shown,) = deliver(service, message([story("Headline", ["A claim."], written)]))

    assert (shown.links, shown.effects) == (linked, [])


def test_hundreds_of_short_links_all_stay_links(service):
    report = message([story(str(number), ["A."], f"http://n.example/{number}") for number in range(150)])

    shown = deliver(service, report)

    assert sum(len(each.links) for each in shown) == 150


def test_emoji_do_not_overrun_a_limit(service):
    shown = deliver(service, message([story("Party", ["🎉" * 400] * 12)]))

    assert sum(each.text.count("🎉") for each in shown) == 4800


def test_a_burst_is_told_how_long_to_wait_and_the_channels_own_pace_is_never_throttled(service):
    for _ in range(22):
        deliver(service, message([story("Headline", ["A claim."])]))

    refusal = next(each for _ in range(101) if (each := send(service.channel())).status != "sent")

    assert (refusal.status, refusal.permanent) == ("failed", False)
    assert refusal.retry_after >= 1


def test_a_revoked_hook_is_refused_for_good(service):
    service.revoked = True

    outcome = send(service.channel())

    assert (outcome.status, outcome.permanent) == ("failed", True)
    assert chat.TOKEN not in outcome.error


ERRORS_IN_A_200 = {
    "slack": "invalid_payload",
    "discord": {"message": "Cannot send an empty message", "code": 50006},
    "telegram": {"ok": False, "description": "Bad Request"},
    "teams": "Webhook message delivery failed with error: Microsoft Teams endpoint returned HTTP error 429",
    "feishu": {"code": 9499, "msg": "too many request"},
    "dingtalk": {"errcode": -1, "errmsg": "系统繁忙"},
    "wecom": {"errcode": -1, "errmsg": "system busy"},
}


def test_a_200_with_an_error_in_the_body_is_failed(service, web):
    web.routes[service.path] = Reply(ERRORS_IN_A_200[service.type])

    outcome = send(service.channel())

    assert (outcome.status, outcome.permanent) == ("failed", False)
    assert "HTTP 200" in outcome.error


def test_a_service_that_takes_the_message_and_then_times_out_is_unknown(service, web):
    taken, released = threading.Event(), threading.Event()

    def stall(request):
        service.answer(request)
        taken.set()
        released.wait(30)

    web.routes[service.path] = stall
    outcome = send(service.channel(timeout="800ms"))
    released.set()

    assert outcome.status == "unknown"
    assert taken.wait(30)
    assert len(service.shown) == 1


@pytest.mark.parametrize("reply", [Reply("<html>Sign in to the guest network</html>"), Reply("Oops", 500)])
def test_an_answer_that_proves_nothing_is_unknown(service, web, reply):
    web.routes[service.path] = reply

    assert send(service.channel()).status == "unknown"


def test_no_secret_reaches_a_label_part_error_or_log(service, web, caplog):
    caplog.set_level(logging.DEBUG)
    web.routes[service.path] = lambda request: Reply(f"Cannot POST {request.handler.path}", 404)
    written = parse(service.channel(name="newsroom"))

    outcome = send(service.channel())

    assert "Cannot POST" in outcome.error
    assert "newsroom" in written.label
    parts = written.resolved().compose(chinese_report(2))
    for text in (written.label, repr(written), written.model_dump_json(), outcome.error, caplog.text, *parts):
        assert chat.TOKEN not in text
        assert chat.SECRET not in text


def test_check_posts_nothing_and_names_a_service_that_cannot_be_reached(service):
    channel(service.channel()).check()
    assert service.shown == []

    closed = {"api_url" if service.type == "telegram" else "url": f"http://127.0.0.1:{free_port()}"}
    with pytest.raises(DigestError, match="the connection was refused"):
        channel(service.channel(**closed)).check()


def test_check_finds_a_deleted_discord_hook_and_a_wrong_telegram_chat(web):
    discord = chat.Discord(web)
    discord.revoked = True
    with pytest.raises(DigestError, match="Unknown Webhook"):
        channel(discord.channel()).check()
    with pytest.raises(DigestError, match="chat not found"):
        channel(chat.Telegram(web).channel(chat_id=7)).check()


@pytest.mark.parametrize("signing", [chat.Feishu, chat.DingTalk])
def test_a_wrong_signing_secret_is_refused_with_the_remedy(web, signing):
    outcome = send(signing(web).channel(secret="not-the-secret"))

    assert outcome.permanent
    assert "`secret`" in outcome.error


def test_only_dingtalk_drops_a_second_copy(service):
    for _ in range(2):
        send(service.channel(), key="same")
        service.clock.now += 10

    assert (
        channel(service.channel()).deduplicates == (len(service.shown) == 1) == (service.type == "dingtalk")
    )


def test_discord_keeps_the_thread_and_waits_out_an_empty_bucket(web):
    empty = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset-After": 4.5}
    url = web.add("/hook", Reply({"id": "1"}, headers=empty))

    outcome = send({"type": "discord", "url": f"{url}?thread_id=77&wait=false"})

    assert (outcome.status, outcome.retry_after) == ("sent", 4.5)
    assert web.requests[0].query == {"thread_id": "77", "wait": "true"}


def test_telegram_posts_in_a_topic_and_a_renewed_token_is_the_same_destination(web):
    telegram = chat.Telegram(web)

    send(telegram.channel(thread_id=9))

    assert web.requests[0].json["message_thread_id"] == 9
    usual = channel(telegram.channel()).destination
    assert channel(telegram.channel(token="4242:renewed")).destination == usual
    assert channel(telegram.channel(thread_id=9)).destination != usual
