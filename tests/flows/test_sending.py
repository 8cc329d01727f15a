import signal
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.mail import MailServer
from tests.support.newsroom import slugs_in, slugs_of
from tests.support.prefect_server import eventually, start, wait_for
from tests.support.web import Reply

HANG_UP = None


def replies(*sequence):
    """A route that gives these replies in turn, and then accepts."""
    remaining = list(sequence)
    return lambda _: remaining.pop(0) if remaining else "ok"


def outcomes(result):
    return [delivery["outcome"] for delivery in result["deliveries"]]


@pytest.fixture
def job_to(newsroom):
    newsroom.publish("bridge")
    return lambda *channels, **keys: newsroom.job(deliver=channels, approval="never", **keys)


def test_a_passing_fault_is_retried_with_the_same_key_after_the_wait_asked_for(job_to, newsroom, run):
    times, answer = [], replies(Reply("", 503), Reply("", 429, {"Retry-After": "1"}))
    job = job_to(newsroom.webhook("busy", lambda request: times.append(time.monotonic()) or answer(request)))

    result = run(job)

    assert (result["status"], outcomes(result), result["failures"]) == ("delivered", ["sent"], [])
    assert len({request.headers["Idempotency-Key"] for request in newsroom.web.hits("/hooks/busy")}) == 1
    assert len(times) == 3 and times[2] - times[1] >= 1


def test_a_long_retry_after_is_honoured_by_later_runs_too(job_to, newsroom, run):
    job = job_to(newsroom.webhook(), newsroom.webhook("slow", Reply("", 429, {"Retry-After": "3600"})))
    assert outcomes(run(job)) == ["sent", "failed"]
    assert "no more until" in run(job)["failures"][0]["error"]
    assert len(newsroom.messages("slow")) == 1


def test_what_failed_on_one_channel_stays_owed_to_it_alone(job_to, newsroom, run, cli):
    job = job_to(newsroom.webhook("down", Reply("", 503)), newsroom.webhook())
    partial = run(job)
    assert (partial["status"], outcomes(partial)) == ("delivered", ["failed", "sent"])
    assert "503" in partial["failures"][0]["error"] and "still owed" in cli("pending").out

    attempts = len(newsroom.messages("down"))
    newsroom.webhook("down", "ok")
    caught_up = run(job)
    run(job)

    assert (caught_up["status"], caught_up["failures"]) == ("nothing_new", [])
    assert newsroom.messages("down")[attempts:] == newsroom.messages() and len(newsroom.messages()) == 1


def test_a_permanent_refusal_is_retried_only_on_a_persons_word(job_to, newsroom, run, cli):
    job = job_to(newsroom.webhook(), newsroom.webhook("closed", replies(Reply("", 403))))
    report_id = run(job)["report"]["id"]
    run(job)
    assert len(newsroom.messages("closed")) == 1 and "refused" in cli("pending").out

    assert outcomes(cli("resolve", report_id, "--send-again", "--json").json) == ["sent", "sent"]
    assert (len(newsroom.messages("closed")), len(newsroom.messages())) == (2, 1)


def test_when_no_channel_takes_it_the_run_fails_and_the_stories_come_back(job_to, newsroom, run):
    job = job_to(newsroom.webhook("down", Reply("", 503)))
    assert run(job)["status"] == "failed"

    attempts = len(newsroom.messages("down"))
    newsroom.webhook("down", "ok")
    newsroom.publish("comet")
    run(job)

    assert [slugs_in(message) for message in newsroom.messages("down")[attempts:]] == [{"bridge", "comet"}]


def test_a_channel_listed_twice_gets_one_copy(job_to, newsroom, run):
    run(job_to(newsroom.webhook(), newsroom.webhook(timeout="20s")))
    assert len(newsroom.messages()) == 1


def test_one_channel_does_not_wait_for_another(job_to, newsroom, run):
    stalled = newsroom.webhook("stalled", lambda _: eventually(newsroom.messages, 10) and "ok")
    assert outcomes(run(job_to(stalled, newsroom.webhook()))) == ["sent", "sent"]


@pytest.mark.parametrize(
    ("answer", "copies", "comes_back"),
    [("--arrived", 1, False), ("--send-again", 2, False), ("--give-up", 1, True)],
)
def test_the_service_takes_the_message_then_times_out(job_to, newsroom, run, cli, answer, copies, comes_back):
    hook = newsroom.webhook("slow", lambda _: time.sleep(2), timeout="1s")
    job = job_to(hook, owner=newsroom.webhook("owner"))
    unknown = run(job)
    assert (unknown["status"], outcomes(unknown)) == ("delivery_unknown", ["unknown"])

    newsroom.webhook("slow", "ok")
    newsroom.publish("comet")
    other_news = run(job)
    assert (other_news["status"], slugs_of(other_news)) == ("delivered", {"comet"})
    (question,) = newsroom.messages("owner")
    assert unknown["report"]["id"] in question

    cli("resolve", unknown["report"]["id"], answer)

    assert sum("bridge" in slugs_in(message) for message in newsroom.messages("slow")) == copies
    assert cli("pending", "--json").json["deliveries"] == []
    assert slugs_of(run(job)) == ({"bridge"} if comes_back else set())


def test_an_answer_is_about_one_channel(job_to, newsroom, run, cli):
    with MailServer() as smtp:
        smtp.after_data = "hang up"
        report_id = run(job_to(newsroom.webhook("rude", replies(HANG_UP)), smtp.channel()))["report"]["id"]
        assert "--channel" in cli("resolve", report_id, "--send-again").err

        result = cli("resolve", report_id, "--send-again", "--channel", "webhook", "--json").json

    assert (outcomes(result), len(smtp.received)) == (["sent", "unknown"], 1)


def test_unknown_is_resent_where_the_receiver_deduplicates(job_to, newsroom, run):
    result = run(job_to(newsroom.webhook("keyed", replies(HANG_UP), idempotent=True)))
    keys = [request.headers["Idempotency-Key"] for request in newsroom.web.hits("/hooks/keyed")]
    assert result["status"] == "delivered" and keys == [keys[0]] * 2


def test_a_refusal_does_not_lift_the_doubt_of_an_earlier_attempt(job_to, newsroom, run):
    hook = newsroom.webhook("keyed", replies(HANG_UP, Reply("", 400)), idempotent=True)
    assert run(job_to(hook))["status"] == "delivery_unknown"


@pytest.mark.parametrize(
    ("sent_signal", "status"), [(signal.SIGKILL, "delivery_unknown"), (signal.SIGTERM, "delivered")]
)
def test_the_process_dies_between_sending_and_recording(job_to, newsroom, run, api, cli, sent_signal, status):
    signalled = threading.Event()
    job = job_to(newsroom.webhook("held", lambda _: signalled.wait(60) and (time.sleep(1) or "ok")))
    process = start("run", job)
    eventually(lambda: newsroom.messages("held"))
    process.send_signal(sent_signal)
    signalled.set()
    wait_for(process)

    assert (run(job)["status"], len(newsroom.messages("held"))) == (status, 1)
    killed = cli("history", "news", "--json").json[1]
    assert api.run(killed["run_id"])["state"]["type"] == "CRASHED"


def test_a_job_has_been_broken_for_two_days(newsroom, run, web):
    job = newsroom.job(owner=newsroom.webhook("owner"))
    feed = web.routes.pop("/feed.xml")
    run(job)
    (alert,) = newsroom.messages("owner")
    assert "needs attention" in alert and "404" in alert

    run(job, "--as-of", (datetime.now(UTC) + timedelta(days=2)).isoformat())
    web.routes["/feed.xml"] = feed
    run(job)
    run(job)

    assert ["has recovered" in message for message in newsroom.messages("owner")] == [False, True]


def test_a_source_that_keeps_failing_alerts_once_and_on_recovery(newsroom, run, web):
    job = newsroom.job(
        sources=[newsroom.feed, web.url("/second.xml")], owner=newsroom.webhook("owner"), language="zh"
    )
    told = [run(job) and len(newsroom.messages("owner")) for _ in range(4)]
    web.routes["/second.xml"] = web.routes["/feed.xml"]
    run(job)

    assert told == [0, 0, 1, 1]
    assert all("second.xml" in message for message in newsroom.messages("owner"))
    assert "已恢复" in newsroom.messages("owner")[1]


@pytest.mark.parametrize("damage", [lambda text: text.replace("sources", "sorces"), lambda text: text[:-9]])
def test_the_owner_hears_of_a_job_file_that_has_been_broken(newsroom, run, monkeypatch, damage):
    from prefect_digest import DigestError, brief

    monkeypatch.setenv("OWNER", newsroom.webhook("owner")["url"])
    job = newsroom.job(owner={"type": "webhook", "url": "${OWNER}"})
    run(job)
    job.write_text(damage(job.read_text()))

    with pytest.raises(DigestError):
        brief(file=str(job))
    assert "news.yaml" in newsroom.messages("owner")[0]


def test_a_refusal_is_reported_to_the_owner_and_by_later_runs(job_to, newsroom, run):
    job = job_to(
        newsroom.webhook(), newsroom.webhook("gone", Reply("", 404)), owner=newsroom.webhook("owner")
    )
    run(job)
    assert "was refused" in run(job)["failures"][0]["error"]
    (alert,) = newsroom.messages("owner")
    assert "404" in alert


def test_a_report_that_lacks_its_secret_is_no_quiet_day(job_to, newsroom, run):
    job = job_to({"type": "webhook", "url": "${NOT_SET}"}, owner=newsroom.webhook("owner"))
    report_id = run(job)["report"]["id"]
    assert f"report {report_id} is not sent" in run(job)["failures"][0]["error"]
    assert len(newsroom.messages("owner")) == 1


@pytest.mark.parametrize("address", ["${NOT_SET}", "/nowhere"])
def test_the_owner_hears_when_the_approver_cannot_be_told(newsroom, run, address):
    newsroom.publish("bridge")
    approver = {"type": "webhook", "url": newsroom.web.url(address) if "/" in address else address}
    result = run(
        newsroom.job(deliver=[newsroom.webhook()], approver=approver, owner=newsroom.webhook("owner"))
    )

    assert result["status"] == "awaiting_approval" and result["failures"]
    assert "approver could not be told" in newsroom.messages("owner")[0]


def test_the_owner_is_asked_about_a_send_from_a_terminal_too(newsroom, run, cli):
    newsroom.publish("bridge")
    job = newsroom.job(deliver=[newsroom.webhook("rude", replies(HANG_UP))], owner=newsroom.webhook("owner"))
    assert cli("approve", run(job)["report"]["id"]).code == 1
    assert "resolve" in newsroom.messages("owner")[-1]


def test_ctrl_c_gives_a_result_and_ends_the_run(newsroom, api, cli):
    newsroom.publish("bridge")
    newsroom.web.add("/articles/bridge", lambda _: time.sleep(3))  # Feeds are fetched before a run begins.
    process = start(
        "run", newsroom.job(), "--json", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    eventually(lambda: newsroom.web.hits("/articles/bridge"))
    process.send_signal(signal.SIGINT)

    assert wait_for(process).json["status"] == "failed"
    assert cli("history", "news", "--json").json[0]["status"] == "crashed"
