"""Jobs as deployments under `up`."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from tests.support.newsroom import Newsroom, slugs_in
from tests.support.prefect_server import Up, eventually
from tests.support.web import Reply, Web


@pytest.fixture(scope="module")
def served(tmp_path_factory, api_url):
    """One worker with one slot, and a job for each test."""
    folder = tmp_path_factory.mktemp("served")
    with Web() as web:
        newsroom = Newsroom(web, folder)
        newsroom.publish("bridge")
        for name in (
            "raced",
            "from-terminal",
            "overtaken",
            "doubted",
            "killed",
            "edited",
            "cancelled",
            "late",
            "never",
        ):
            newsroom.job(name, deliver=[newsroom.webhook(name)], owner=[newsroom.webhook(f"{name}-owner")])
        newsroom.job("trimmed", deliver=[newsroom.webhook("trimmed")])
        newsroom.job("secretless", deliver=[{"type": "webhook", "url": "${NOT_SET}"}])
        newsroom.job(
            "partial",
            deliver=[newsroom.webhook(), newsroom.webhook("down", Reply("", 503))],
            approval="never",
        )
        newsroom.job("leader")
        newsroom.job("follower", after="leader")
        newsroom.job("ordinary")
        newsroom.job("unlabelled")
        newsroom.job("pressing", priority="urgent")
        (folder / "broken.yaml").write_text("name: broken\nsorces: []\n")
        with Up(folder, folder / "state", api_url, ["--limit", "1"]) as up:
            yield up, newsroom


@pytest.fixture
def up(served):
    return served[0]


@pytest.fixture
def news(served):
    return served[1]


def suspended(up, job):
    run_id = up.api.start(job)
    assert up.api.settled(run_id)["name"] == "Suspended"
    return run_id


def report_of(up, job):
    return next(
        draft["id"] for draft in up.command("pending", "--json").json["drafts"] if draft["job"] == job
    )


def pause_pool(up, paused):
    up.api.patch(f"/work_pools/{up.api.deployment('raced')['work_pool_name']}", is_paused=paused)


def test_a_broken_file_is_named_and_the_rest_are_served(up):
    assert "Not served" in up.log.read_text() and "did you mean 'sources'" in up.log.read_text()


def test_of_eight_resumes_at_once_one_wins_and_a_retry_does_not_ask_or_send_again(up, news):
    run_id = suspended(up, "raced")
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: up.api.resume(run_id, decision="approve"), range(8)))
    assert answers.count("ACCEPT") == 1
    assert up.api.settled(run_id)["name"] == "Delivered"

    up.api.set_state(run_id, "SCHEDULED")

    assert up.api.settled(run_id)["name"] == "Delivered" and up.api.run(run_id)["run_count"] > 1
    assert len(news.messages("raced")) == 1


def test_approve_resumes_the_suspended_run(up, news):
    run_id = suspended(up, "from-terminal")
    approved = up.command("approve", report_of(up, "from-terminal"), "--note", "From a terminal.", "--json")

    assert (approved.code, approved.json["status"], approved.json["run_id"]) == (0, "delivered", run_id)
    assert up.api.settled(run_id)["name"] == "Delivered"
    (message,) = news.messages("from-terminal")
    assert "From a terminal." in message


def test_a_missing_secret_brings_the_form_back_with_the_reason(up):
    run_id = suspended(up, "secretless")
    refused = up.command("approve", report_of(up, "secretless"))

    assert refused.code == 1 and "NOT_SET" in refused.err
    assert up.api.settled(run_id)["name"] == "Suspended" and "NOT" in up.api.form(run_id)


def test_a_later_run_replaces_a_waiting_run_but_never_an_approved_one(up, news):
    replaced = suspended(up, "overtaken")
    news.publish("comet")
    approved = suspended(up, "overtaken")
    assert eventually(lambda: up.api.run(replaced)["state"]["name"] == "Replaced")

    pause_pool(up, True)
    up.api.resume(approved, decision="approve")
    news.publish("wheat")
    later = up.command("run", up.folder / "overtaken.yaml", "--json").json
    pause_pool(up, False)

    assert up.api.settled(approved)["name"] == "Delivered"
    assert [slugs_in(message) for message in news.messages("overtaken")] == [{"bridge", "comet"}]
    assert (later["status"], len(later["stories"])) == ("awaiting_approval", 1)


def test_a_run_that_is_picked_up_after_a_story_was_dropped_ends_as_delivered(up, news, api, cli, monkeypatch):
    monkeypatch.setenv("PREFECT_DIGEST_HOME", str(up.home))
    monkeypatch.setattr("prefect_digest.flows.desk.PICKUP_SECONDS", 0)
    news.publish("comet")
    run_id = suspended(up, "trimmed")

    pause_pool(up, True)
    approved = cli("approve", report_of(up, "trimmed"), "--drop", "1", "--json").json
    pause_pool(up, False)

    assert (approved["status"], up.api.settled(run_id)["name"]) == ("delivered", "Delivered")
    assert len(news.messages("trimmed")) == 1


def test_an_approval_outlives_a_run_that_could_not_act_on_it(up, news):
    run_id, file = suspended(up, "edited"), up.folder / "edited.yaml"
    sound = file.read_text()
    file.write_text(sound.replace("sources", "sorces"))
    up.api.resume(run_id, decision="approve")
    assert up.api.settled(run_id)["type"] == "FAILED" and "sorces" in news.messages("edited-owner")[-1]

    file.write_text(sound.replace('"edited",', '"renamed",', 1))

    assert up.command("approve", report_of(up, "edited")).code == 0
    assert len(news.messages("edited")) == 1


def test_a_draft_whose_run_was_cancelled_is_offered_again(up):
    up.api.post(f"/flow_runs/{suspended(up, 'cancelled')}/set_state", state={"type": "CANCELLED"})
    assert "Kestrel Bridge" in up.api.form(suspended(up, "cancelled"))


def follow_ups(up, job):
    return up.api.post(
        "/flow_runs/filter", flows={"name": {"any_": ["follow-up"]}}, flow_runs={"name": {"like_": job}}
    )


def test_an_unknown_send_is_put_to_a_person_in_the_ui(up, news):
    news.webhook("doubted", lambda _: None)
    run_id = suspended(up, "doubted")
    up.api.resume(run_id, decision="approve")
    assert up.api.settled(run_id)["name"] == "DeliveryUnknown"
    (question,) = follow_ups(up, "doubted")
    assert up.api.settled(question["id"])["name"] == "Suspended"
    assert question["id"] in news.messages("doubted-owner")[-1]

    news.webhook("doubted", "ok")
    assert up.api.resume(question["id"]) == "REJECT"
    up.api.resume(question["id"], answer="send again")

    assert up.api.settled(question["id"])["name"] == "Delivered"
    assert len(news.messages("doubted")) == 2


def test_what_a_channel_still_lacks_is_retried_by_a_scheduled_run(up, news):
    assert up.api.settled(up.api.start("partial"))["name"] == "DeliveredWithFailures"
    (retry,) = follow_ups(up, "partial")
    attempts = len(news.messages("down"))

    news.webhook("down", "ok")
    up.api.set_state(retry["id"], "SCHEDULED")

    assert up.api.settled(retry["id"])["name"] == "Delivered"
    assert (len(news.messages("down")), len(news.messages())) == (attempts + 1, 1)


def test_a_job_runs_after_another_has_succeeded(up):
    assert not up.api.runs("follower")
    up.api.settled(up.api.start("leader"))
    (follower,) = eventually(lambda: up.api.runs("follower"))
    assert up.api.settled(follower["id"])["name"] == "Delivered"


def test_urgent_jobs_go_first_when_runs_queue(up):
    pause_pool(up, True)
    queued = [up.api.start("ordinary"), up.api.start("pressing")]
    pause_pool(up, False)

    ordinary, pressing = (up.api.settled(run_id)["timestamp"] for run_id in queued)
    assert pressing < ordinary


def stall(web, path):
    """Hold each request for `path` until the event that is returned is set."""
    release, route = threading.Event(), web.routes[path]
    web.routes[path] = lambda _: release.wait(120) and route
    return release


def test_a_killed_run_is_resumed_and_pays_for_no_page_twice(up, news):
    news.publish("chess", "bakery")
    release = stall(news.web, "/articles/chess")
    run_id = up.api.start("killed")
    eventually(lambda: news.web.hits("/articles/chess") and news.web.hits("/articles/bakery"))
    up.command("pending")  # Long enough for the page that did answer to be stored.
    feed_requests = len(news.web.hits("/feed.xml"))

    psutil.Process(int(up.api.run(run_id)["infrastructure_pid"].rpartition(":")[2])).kill()
    release.set()

    assert up.api.settled(run_id)["name"] == "Suspended"
    assert (len(news.web.hits("/feed.xml")), len(news.web.hits("/articles/bakery"))) == (feed_requests, 1)


def start_with(up, job, **variables):
    path = f"/deployments/{up.api.deployment(job)['id']}/create_flow_run"
    return up.api.post(path, job_variables=variables)["id"]


def crashes_of(up, run_id):
    states = up.api.http.get("/flow_run_states/", params={"flow_run_id": run_id}).json()
    return [state["message"] for state in states if state["type"] == "CRASHED"]


def test_a_run_that_its_worker_could_not_start_is_started_again(up, news, tmp_path):
    run_id = start_with(up, "late", working_dir=str(tmp_path / "mounted"))
    eventually(lambda: crashes_of(up, run_id))
    (tmp_path / "mounted").mkdir()

    assert up.api.settled(run_id)["name"] == "Suspended"


def test_no_run_waits_to_be_labelled_with_the_only_worker(up, news):
    run_id = up.api.start("unlabelled")
    up.api.settled(run_id)
    assert "prefect.worker.name" not in up.api.run(run_id)["labels"]


def test_the_owner_hears_of_a_run_that_can_never_be_started(up, news):
    run_id = start_with(up, "never", env={"KEY": "{{ prefect.blocks.secret.absent }}"})

    (notice,) = eventually(lambda: news.messages("never-owner"))

    assert "is not tried again. Failed to submit" in notice and len(crashes_of(up, run_id)) == 4


def test_work_and_edits_survive_restarts_of_up_and_its_server(newsroom, home):
    newsroom.publish("bridge")
    newsroom.job("waiting", deliver=[newsroom.webhook()])
    newsroom.job("edited", schedule={"cron": "7 8 29 2 *"})
    newsroom.job("rewritten", schedule={"cron": "7 8 29 2 *"})
    newsroom.job("deleted", schedule={"cron": "7 8 29 2 *"})
    newsroom.job("interrupted")
    broken = newsroom.job("mistyped", owner=[newsroom.webhook("owner")])
    up = Up(newsroom.folder, home)

    with up:
        waiting = suspended(up, "waiting")
        for name in ("edited", "rewritten"):
            deployment = up.api.deployment(name)
            edit = {
                "parameters": deployment["parameters"] | {"max_stories": 1},
                "schedules": [{"schedule": {"cron": "9 9 29 2 *"}}],
            }
            up.api.patch(f"/deployments/{deployment['id']}", **edit)
        newsroom.publish("comet")
        release = stall(newsroom.web, "/articles/comet")
        interrupted = up.api.start("interrupted")
        eventually(lambda: newsroom.web.hits("/articles/comet"))
    assert up.process.returncode == 0 and "Traceback" not in up.log.read_text()

    newsroom.job("rewritten", schedule={"cron": "1 1 29 2 *"})
    (newsroom.folder / "deleted.yaml").unlink()
    broken.write_text(broken.read_text().replace("sources", "sorces"))
    with up:
        edited, rewritten = up.api.deployment("edited"), up.api.deployment("rewritten")
        assert [each["schedule"]["cron"] for each in edited["schedules"] + rewritten["schedules"]] == [
            "9 9 29 2 *",
            "1 1 29 2 *",
        ]
        assert (edited["parameters"]["max_stories"], list(rewritten["parameters"])) == (1, ["file"])
        assert up.api.deployment("deleted")["paused"] and not up.api.deployment("mistyped")["paused"]
        eventually(lambda: len(newsroom.web.hits("/articles/comet")) == 2)
        up.kill()
    release.set()

    eventually(
        lambda: (
            not any(
                each.laddr.port == up.port and each.status == "LISTEN" for each in psutil.net_connections()
            )
        )
    )
    with up:
        assert up.api.settled(interrupted)["name"] == "Delivered"
        up.api.resume(waiting, decision="approve")
        assert up.api.settled(waiting)["name"] == "Delivered"

        (server,) = (each for each in psutil.Process(up.process.pid).children() if "server" in each.cmdline())
        server.kill()
        assert up.process.wait(45) == 1 and "server has stopped" in up.log.read_text()
    assert len(newsroom.messages("owner")) == 1
    assert [slugs_in(message) for message in newsroom.messages()] == [{"bridge"}]


def test_a_stop_that_spins_is_cut_short():
    program = "from prefect_digest.server import exit_within\nexit_within(0.1, 'stuck')\nwhile True: pass"
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (1, "Error: stuck\n")


def test_slots_missed_in_downtime_become_one_run_which_its_approval_resumes(newsroom, home, api):
    newsroom.publish("bridge")
    newsroom.job("daily", schedule={"every": "1d"}, deliver=[newsroom.webhook()])
    newsroom.job("once", schedule={"at": (datetime.now(UTC) + timedelta(minutes=30)).isoformat()})
    up = Up(newsroom.folder, home, str(api.http.base_url).rstrip("/"))
    with up:
        pass
    slots = eventually(lambda: len(api.runs("daily")) >= 3 and api.runs("daily")[:3])
    (once,) = eventually(lambda: api.runs("once"))
    for hours, slot in enumerate([once, *slots]):
        overdue = {"scheduled_time": (datetime.now(UTC) - timedelta(hours=5 - hours)).isoformat()}
        api.post(
            f"/flow_runs/{slot['id']}/set_state",
            state={"type": "SCHEDULED", "state_details": overdue},
            force=True,
        )

    with up:
        states = [api.settled(slot["id"])["name"] for slot in [once, *slots]]
        assert states == ["Delivered", "Skipped", "Skipped", "Suspended"]
        api.resume(slots[-1]["id"], decision="approve")
        assert api.settled(slots[-1]["id"])["name"] == "Delivered" and len(newsroom.messages()) == 1
