from datetime import UTC, datetime, timedelta

import pytest

from prefect_digest.jobs.loading import load_job
from tests.support.agents import DEGRADED, page
from tests.support.openai_server import call, finish, together

WEEKDAYS = {"cron": "0 9 * * 1-5"}


@pytest.fixture
def ask(office, api, cli):
    def ask(*arguments, answers, typed=None):
        office.model.answers = list(answers)
        finished = cli("ask", "--dir", office.folder, *arguments, typed=typed)
        assert "s3cret-path" not in finished.out + finished.err + "".join(office.model.prompts)
        return finished

    return ask


def deployment(api, kind, name):
    response = api.http.get(f"/deployments/name/{kind}/{name}")
    return response.json() if response.is_success else None


def batteries(office, **changes):
    given = {
        "name": office.new,
        "topic": "solid-state batteries",
        "when": WEEKDAYS,
        "channels": [office.channel],
    }
    return call("brief", saying="Let me think about cron.", **given | changes)


def test_a_job_is_shown_with_three_times_and_saved_only_on_confirmation(office, ask, api):
    for typed, status in (("n\n", 0), (None, 1)):
        refused = ask("every weekday at 9, mail me batteries", answers=[batteries(office)], typed=typed)
        assert (refused.code, office.files) == (status, ["news.yaml"])
        assert "That was not done" in refused.out and "id is" not in refused.out
    saved = ask("every weekday at 9, mail me batteries", answers=[batteries(office)], typed="y\n")
    assert saved.out.count(" 09:00") == 3 and "Sat" not in saved.out.partition("Next")[2]
    assert f"The job's id is {office.new}." in saved.out and "prefect-digest up" in saved.out
    assert "think" not in saved.out + saved.err
    job = load_job(office.folder / f"{office.new}.yaml")
    assert (job.kind, job.topic, job.approval) == ("brief", "solid-state batteries", None)
    (schedule,) = deployment(api, "brief", office.new)["schedules"]
    assert (schedule["schedule"]["cron"], schedule["schedule"]["timezone"]) == (
        "0 9 * * 1-5",
        "Asia/Shanghai",
    )
    assert (api.runs(office.new) or [{"state_type": "SCHEDULED"}])[0]["state_type"] == "SCHEDULED"


def test_a_reminder_is_stored_as_a_run_and_is_not_sent_now(office, ask, api):
    remind = call("remind", name=office.new, text="喝水", when={"after": "1m"}, channels=[office.channel])
    saved = ask("一分钟后提醒我喝水", "--yes", answers=[remind])
    assert "提醒：喝水" in saved.out and f"任务 ID：{office.new}" in saved.out
    (run,) = api.runs(office.new)
    due = datetime.fromisoformat(run["expected_start_time"]) - datetime.now(UTC)
    assert (run["state_type"], office.sent) == ("SCHEDULED", [])
    assert due <= timedelta(minutes=1)


def test_no_id_is_given_and_no_file_left_if_it_cannot_be_deployed(office, ask, monkeypatch):
    from prefect_digest.errors import DigestError

    async def refuse(*_):
        raise DigestError("the server said no")

    monkeypatch.setattr("prefect_digest.flows.deploying.deploy_one", refuse)
    failed = ask("batteries", "--yes", "--json", answers=[batteries(office)])
    assert (failed.code, failed.json["error"], failed.json["changes"]) == (1, "the server said no", [])
    assert office.files == ["news.yaml"]


def test_jobs_are_listed_paused_changed_resumed_and_deleted(office, ask, api):
    def manage(action):
        return ask(
            action, "-y", answers=[call("list_jobs"), call("manage_job", job=office.news, action=action)]
        )

    assert "not deployed" in manage("pause").out
    moved = ask("at nine", "-y", answers=[call("change_job", job=office.news, when=WEEKDAYS)])
    assert "still paused" in moved.out
    changed = deployment(api, "brief", office.news)
    assert (changed["paused"], changed["schedules"][0]["schedule"]["cron"]) == (True, "0 9 * * 1-5")
    assert f"{office.news}  Brief: tides · cron 0 9 * * 1-5 · paused" in manage("resume").out
    assert not deployment(api, "brief", office.news)["paused"]
    assert "Next: " in manage("delete").out
    assert (deployment(api, "brief", office.news), office.files) == (None, ["news.yaml.deleted"])


def test_a_conversation_streams_replies_hides_scratch_text_and_remembers(office, ask):
    answers = [
        call("reply", saying="<think>unclear</think> hmm", text="At what time should it come, and where to?"),
        batteries(office, channels=["pager"]),
        batteries(office),
        "<think>secretly</think>All set, I have also saved job 42!",
    ]
    talk = ask(answers=answers, typed="tell me about batteries\nweekdays at 9\ny\nthanks\n")
    assert talk.out.startswith("At what time should it come, and where to?\n(Nothing was changed.)\n")
    assert talk.out.endswith("All set, I have also saved job 42!\n(Nothing was changed.)\n")
    assert "· brief refused: there is no such channel" in talk.err
    assert not any(word in talk.out + talk.err for word in ("unclear", "hmm", "secretly"))
    assert all(body["stream"] for body in office.model.requests)
    assert "tell me about batteries" in office.model.prompts[-1] and "id is" in office.model.prompts[-1]
    assert office.files == [f"{office.new}.yaml", "news.yaml"]


def test_a_reply_reaches_the_listener_in_pieces(office, ledger):
    from types import SimpleNamespace

    from prefect_digest.asking.conversation import Conversation
    from prefect_digest.asking.project import Blocks, Project
    from prefect_digest.asking.proposing import Proposer

    pieces, text = [], '你想几点收到？😀 A "quoted" word\nand a second line, long enough to be cut up.'
    office.model.answers = [call("reply", text=text)]
    conversation = Conversation(ledger, SimpleNamespace(saying=pieces.append))
    project = Project.read(office.folder, Blocks())
    conversation.answer(Proposer(project, conversation.hear("hello"), datetime.now(UTC), bool), list)
    assert ("".join(pieces), len(pieces) > 3) == (text, True)


def test_a_model_that_goes_round_is_stopped(office, ask):
    looping = ask("hello", "-y", answers=[together(call("list_jobs"), call("erase_all"))])
    assert (looping.code, len(office.model.requests), office.files) == (1, 6, ["news.yaml"])
    assert "made nothing of this in 6 tries" in looping.err


def test_one_off_work_is_done_at_once_and_its_message_waits_at_the_gate(office, ask, cli, web, api):
    status = web.add("/status", page(DEGRADED))
    work = {"goal": f"Check {status} and tell the team.", "tools": ["fetch_page", "send_message"]}
    answers = [
        call("agent", name=office.new, channels=[office.channel], **work),
        call("fetch_page", url=status),
        call("send_message", text="Payments are degraded.", reason="The page says so."),
        finish("success"),
    ]
    (change,) = ask(f"check {status} now and tell the team", "--json", answers=answers).json["changes"]
    assert (change["action"], change["result"]["status"], office.sent) == ("do_now", "awaiting_approval", [])
    assert cli("approve", change["result"]["report"]["id"], "--json").json["status"] == "delivered"
    assert len(office.sent) == 1 and deployment(api, "agent", change["job"]) is None


def test_it_says_how_to_name_a_model(api, cli, tmp_path):
    finished = cli("ask", "--dir", tmp_path, "hello")
    assert (finished.code, "give --model" in finished.err) == (2, True)


def test_words_in_place_of_yes_or_no_correct_the_job(office, ask):
    answers = [batteries(office), batteries(office, when={"cron": "0 10 * * 1-5"})]
    saved = ask("batteries on weekdays", answers=answers, typed="make it ten\n好的。\n")
    assert saved.code == 0 and "make it ten" in office.model.prompts[-1]
    assert load_job(office.folder / f"{office.new}.yaml").schedule.cron == "0 10 * * 1-5"


def test_a_conversation_outlives_a_request_that_is_refused(office, ask):
    talk = ask(answers=[call("reply", text="Hello.")], typed=f"{'x' * 9000}\nhello\n")
    assert (talk.code, "at most 8,000" in talk.err, "Hello." in talk.out) == (0, True, True)


def test_a_pool_must_exist_and_then_gets_the_job(office, ask, api):
    pool = f"workers-{office.unique}"
    api.post("/work_pools/", name=pool, type="process")
    mistyped = ask("batteries", "-y", "--pool", f"{pool}s", answers=[batteries(office)])
    assert (mistyped.code, office.files, pool in mistyped.err) == (2, ["news.yaml"], True)
    saved = ask("batteries", "-y", "--pool", pool, answers=[batteries(office)])
    assert deployment(api, "brief", office.new)["work_pool_name"] == pool and " up " not in saved.out


def test_the_deployment_of_someone_else_is_not_overwritten(office, ask, api):
    flow = api.post("/flows/", name="brief")["id"]
    api.post("/deployments/", name=office.new, flow_id=flow, description="Theirs")
    saved = ask("batteries", "-y", "--json", answers=[batteries(office)])
    assert saved.json["changes"][0]["job"] == f"{office.new}-2"
    assert deployment(api, "brief", office.new)["description"] == "Theirs"


def test_a_block_is_a_channel_and_a_saved_job_can_be_run_now(office, ask, api, web):
    from prefect.blocks.notifications import CustomWebhookNotificationBlock

    block = CustomWebhookNotificationBlock(
        name="room", url=web.add("/block", "ok"), json_data={"text": "{{body}}"}, allow_private_urls=True
    )
    block.save(f"room-{office.unique}")
    remind = call(
        "remind", name=office.new, text="Stretch", when=WEEKDAYS, channels=[f"room-{office.unique}"]
    )
    ask("remind the room to stretch", "-y", answers=[remind])
    assert web.hits("/block") == []
    ran = ask("run it now", answers=[call("manage_job", job=office.new, action="run_now")], typed="y\n")
    assert ran.code == 0 and ["Stretch" in each.json["text"] for each in web.hits("/block")] == [True]


def test_a_one_off_brief_is_printed_and_not_deployed(office, ask, api, newsroom):
    newsroom.publish("bridge", "comet")
    feed = load_job(newsroom.job(f"source-{office.unique}")).sources[0].url
    done = ask(f"what is new at {feed}", answers=[call("brief", name=office.new, feeds=[str(feed)]), {}])
    assert (
        (done.code, office.sent) == (0, []) and "bridge" in done.out.lower() and "comet" in done.out.lower()
    )
    assert not api.post("/deployments/filter", deployments={"name": {"like_": office.new}})


def test_a_change_that_is_confirmed_long_after_its_time_is_refused(office, ask, monkeypatch):
    times = iter([datetime.now(UTC), datetime.now(UTC) + timedelta(hours=1)])
    monkeypatch.setattr("prefect_digest.flows.managing.Manager.clock", lambda _: next(times))
    late = ask("soon", "-y", answers=[call("change_job", job=office.news, when={"after": "5m"})])
    assert (late.code, "has passed" in late.err) == (1, True)
    assert load_job(office.folder / "news.yaml").schedule.cron == "0 7 1 1 *"


def test_a_reminder_has_one_run_through_pauses_changes_and_retirement(office, ask, api, run):
    def scheduled_after(tool, **arguments):
        assert ask("do it", "-y", answers=[call(tool, **arguments)]).code == 0
        return sum(each["state_type"] == "SCHEDULED" for each in api.runs(office.new))

    job, hour = office.new, {"after": "1h"}
    assert scheduled_after("remind", name=job, text="Tea", when=hour, channels=[office.channel]) == 1
    assert scheduled_after("manage_job", job=job, action="pause") == 0
    assert scheduled_after("manage_job", job=job, action="resume") == 1
    assert scheduled_after("change_job", job=job, what="Green tea {% now %}") == 1
    for _ in range(2):  # The second replaces a run that is overdue.
        assert scheduled_after("change_job", job=job, when={"after": "1ms"}) == 1
    assert run(office.folder / f"{job}.yaml")["status"] == "delivered" and "now %" in office.sent[0]
    assert scheduled_after("manage_job", job=job, action="pause") == 0  # As a worker's run would leave it.
    assert scheduled_after("change_job", job=job, what="Coffee") == 0
    assert scheduled_after("change_job", job=job, when=hour) == 1
