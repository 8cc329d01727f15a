from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from prefect_digest.asking.conversation import checked_request
from prefect_digest.asking.describing import details
from prefect_digest.asking.project import Blocks, Project
from prefect_digest.asking.proposing import Proposer, reminder_text
from prefect_digest.asking.wording import Wording, language_of
from prefect_digest.tools.web.trust import typed_origins

NOW = datetime(2027, 3, 1, 1, 0, tzinfo=UTC)
DAILY = {"cron": "0 9 * * *"}


def propose(office, tool, said="do it", blocks=None, **arguments):
    project = Project.read(office.folder, blocks or Blocks())
    if tool in ("remind", "brief", "agent"):
        arguments = {"name": "task", "channels": [office.channel]} | arguments
    return Proposer(project, said, NOW, lambda name: name != "used").propose(checked_request(tool, arguments))


@pytest.mark.parametrize(
    ("when", "schedule"),
    [
        ({"after": "1m"}, {"at": "2027-03-01T09:01:00+08:00"}),
        ({"at": "2027-03-02 08:30", "cron": ""}, {"at": "2027-03-02T08:30:00+08:00"}),
        ({"every": "120 minutes"}, {"every": "2h"}),
        ({"cron": "0 9 * * 1-5"}, {"cron": "0 9 * * 1-5"}),
    ],
)
def test_when_becomes_a_schedule_in_the_zone_of_the_users_jobs(office, when, schedule):
    job = propose(office, "remind", "一分钟后提醒我喝水", when=when, text="喝水").job
    assert job.schedule.model_dump(mode="json", exclude_none=True) == schedule
    assert (reminder_text(job), job.language, job.approval) == ("喝水", "zh", "never")
    assert office.files == ["news.yaml"]


@pytest.mark.parametrize(
    ("tool", "arguments", "refusal"),
    [
        ("remind", {"when": {"at": "2027-03-01T08:00"}, "text": "x"}, "has passed"),
        ("remind", {"when": {"every": "5s"}, "text": "x"}, "at least 1m"),
        ("remind", {"when": {"after": "1m", "every": "1h"}, "text": "x"}, "exactly one"),
        ("remind", {"when": {"cron": "9 * *"}, "text": "x"}, "five fields"),
        ("remind", {"when": DAILY, "text": "${OPENAI_API_KEY}"}, "may not hold"),
        ("remind", {"when": DAILY, "text": "x", "channels": ["https://other.example/in"]}, "no such channel"),
        ("remind", {"when": DAILY, "text": "x", "channels": []}, "say where to send"),
        ("brief", {"when": DAILY, "topic": "x", "approval": "never"}, "unknown key 'approval'"),
        ("brief", {"when": DAILY, "feeds": ["http://127.0.0.1:9/feed"]}, "did not give"),
        ("brief", {"when": DAILY, "feeds": ["file:///etc/hosts"]}, "did not give"),
        ("brief", {"when": DAILY, "watch": ["https://ample.org"]}, "did not give"),
        ("brief", {"when": DAILY, "topic": "x", "language": "Klingon!"}, "not a language code"),
        ("agent", {"goal": "Read http://127.0.0.1:80/admin", "tools": ["fetch_page"]}, "did not give"),
        ("agent", {"goal": "Read 127.0.0.1:8001", "tools": ["fetch_page"]}, "did not give"),
        ("agent", {"goal": "Tidy up", "tools": ["upsert"]}, "no such tool"),
        ("agent", {"goal": "Tidy up", "tools": ["os:system"]}, "no such tool"),
        ("manage_job", {"job": "../other", "action": "delete"}, "no such job"),
        ("shell", {}, "unknown tool"),
    ],
)
def test_a_model_cannot_go_beyond_what_the_user_said_and_set_up(office, tool, arguments, refusal):
    with pytest.raises(ValueError, match=refusal):
        propose(office, tool, "watch example.org and http://127.0.0.1:8000/status", **arguments)


def test_an_address_that_the_user_typed_is_used(office):
    said = "每天看看www.example.org有什么新消息，还有 http://127.0.0.1:8000/status"
    job = propose(
        office, "brief", said, when=DAILY, feeds=["example.org"], watch=["http://127.0.0.1:8000/status"]
    ).job
    assert [source.type for source in job.sources] == ["feed", "watch"]
    assert job.approval is None


def test_tools_and_connectors_come_as_set_up_but_without_leave_to_act_unasked(office):
    office.add(
        "keeper",
        goal="Keep the list.",
        model="openai:stand-in",
        tools=[{"tool": "create_row", "approval": "never"}],
        database={"url": "sqlite:///shop.db", "tables": ["todo"]},
        owner=["digest-slack/ops"],
    )
    blocks = Blocks(connectors=["sqlalchemy-connector/sales-db"])
    job = propose(
        office, "agent", blocks=blocks, when=DAILY, goal="Add", tools=["create_row", "query_sales_db"]
    ).job
    assert [(entry.tool, entry.approval) for entry in job.tools] == [("create_row", None), ("query", None)]
    assert (job.database.tables, job.owner[0].name) == (["todo"], "digest-slack/ops")


@pytest.mark.parametrize(
    ("wanted", "name"), [("../../Up", "up"), ("used", "used-2"), ("News", "news-2"), ("!", "job")]
)
def test_a_new_job_gets_a_free_name_in_the_folder(office, wanted, name):
    proposal = propose(office, "remind", name=wanted, when=DAILY, text="x")
    assert (proposal.job.name, proposal.file) == (name, office.folder / f"{name}.yaml")


def test_a_change_keeps_the_rest_of_the_file_as_typed(office):
    proposal = propose(office, "change_job", job=office.news, when=DAILY, what="waves")
    assert (proposal.job.topic, proposal.job.schedule.cron) == ("waves", "0 9 * * *")
    assert "# as the harbour asked" in proposal.after.decode()
    assert f"'{office.hook}'" in proposal.after.decode()


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text("ab :#-'\"\n[]{&*!|>%@`水0.\\", min_size=1)
    .map(str.strip)
    .filter(lambda text: text and "{{" not in text)
)
def test_any_text_stays_the_reminders_text(office, text):
    job = propose(office, "remind", when=DAILY, text=text).job
    assert (reminder_text(job), len(job.deliver)) == (text, 1)


def test_a_time_in_another_zone_makes_that_the_jobs_zone(office):
    when = {"cron": "0 9 * * 5", "timezone": "America/New_York"}
    for job in (
        propose(office, "remind", when=when, text="x").job,
        propose(office, "change_job", job=office.news, when=when).job,
    ):
        assert (job.timezone, job.schedule.cron) == ("America/New_York", "0 9 * * 5")


def test_a_job_with_no_zone_is_moved_by_the_users_clock(office):
    office.add("plain", topic="tides")
    assert propose(office, "change_job", job="plain", when=DAILY).job.timezone == "Asia/Shanghai"


def test_a_channel_is_found_by_words_that_only_its_label_has(office):
    assert propose(office, "remind", when=DAILY, text="x", channels=["Team"]).job.deliver[0].name == "team"
    for name, blocks in (("tea", []), ("team", ["digest-slack/team"])):
        with pytest.raises(ValueError, match="no such channel"):
            propose(office, "remind", blocks=Blocks(blocks), when=DAILY, text="x", channels=[name])


def test_a_changed_goal_keeps_its_addresses_and_gains_none(office):
    office.add("disk", goal="Warn if http://127.0.0.1:8000/disk is over 90%.", model="openai:stand-in")
    goal = "Warn if http://127.0.0.1:8000/disk is over 80%."
    assert propose(office, "change_job", job="disk", what=goal).job.goal == goal
    with pytest.raises(ValueError, match="did not give"):
        propose(office, "change_job", job="disk", what=goal.replace("8000", "8001"))


@pytest.mark.parametrize("keys", [{"after": "base"}, {"fallback": "base"}])
def test_a_job_that_another_needs_is_not_deleted(office, keys):
    office.add("base", topic="tides")
    office.add("later", goal="Look.", model="openai:stand-in", **keys)
    with pytest.raises(ValueError, match=r"need it.*later"):
        propose(office, "manage_job", job="base", action="delete")
    assert propose(office, "manage_job", job="later", action="delete").verb == "delete"


def test_a_job_whose_one_time_has_passed_is_not_resumed(office):
    office.add("once", topic="tides", schedule={"at": "2027-03-01T00:58Z"})
    with pytest.raises(ValueError, match="has passed"):
        propose(office, "manage_job", job="once", action="resume")


def test_one_off_work_with_no_channel_writes_a_report_with_a_plain_title(office):
    work = {"goal": "Look.", "tools": ["fetch_page", "send_message"]}
    job = propose(office, "agent", name="status-check", channels=[], **work).job
    assert (job.heading, job.speaks) == ("Status check", False)
    assert not typed_origins(propose(office, "agent", name="127.0.0.1:8001", channels=[], **work).job)


@pytest.mark.parametrize(
    ("said", "language"),
    [
        ("remind me to call 王伟 at nine", "en"),
        ("每天看看 https://status.example.org/a/b 发到 Slack", "zh"),
        ("过些天提醒我交房租\n9:30\nteam", "zh"),
        ("提醒我喝水\nnow list my jobs", "en"),
        ("明日の九時に会議を知らせて", "en"),
    ],
)
def test_the_language_is_that_of_the_last_words_that_show_one(said, language):
    assert language_of(said) == language


@pytest.mark.parametrize(
    ("keys", "waits"),
    [
        ({"topic": "tides"}, True),
        ({"topic": "tides", "approval": {"min_confidence": 0.9}}, False),
        (
            {"goal": "Look", "model": "openai:x", "tools": [{"tool": "send_message", "approval": "never"}]},
            False,
        ),
    ],
)
def test_a_job_is_said_to_wait_for_approval_only_if_it_always_does(office, keys, waits):
    office.add("by-hand", deliver=[{"type": "webhook", "url": office.hook}], **keys)
    shown = " ".join(details(propose(office, "manage_job", job="by-hand", action="run_now"), [], Wording("")))
    assert ("waits for approval" in shown, "unasked" in shown) == (waits, not waits)
