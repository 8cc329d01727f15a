"""What later runs take from earlier ones: windows, cursors, alerts, stories and files."""

from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from prefect_digest.ledger import progress
from prefect_digest.ledger.progress import Mark
from prefect_digest.pipelines.past import ALERT, Past
from prefect_digest.tools.output import Output
from tests.support.newsroom import slugs_in, slugs_of
from tests.support.pipelines import card
from tests.support.web import Reply

WINDOW = "{{ date(window.start) }} to {{ date(window.end) }}"


def on(day):
    return "--as-of", f"2027-03-{day:02}T09:00"


def test_the_window_and_cursor_move_only_once_the_report_is_delivered(plant, run, cli):
    steps = card("span", value=WINDOW), card("next", value="{{ (cursor or 0) + 1 }}")
    job = plant.job(*steps, deliver=[plant.hook], lookback="2d", expires="1d")
    run(job, *on(3))
    assert plant.given == {"span": "2027-03-01 to 2027-03-03", "next": 1}

    after_expiry = run(job, *on(9))
    assert plant.given == {"span": "2027-03-01 to 2027-03-09", "next": 1}
    cli("approve", after_expiry["report"]["id"])
    for _ in range(2):
        plant.preview(job, datetime(2027, 3, 20, tzinfo=UTC))
    run(job, *on(21))

    assert plant.given == {"span": "2027-03-09 to 2027-03-21", "next": 2}


def test_a_step_keeps_its_window_if_it_or_a_step_that_needs_it_failed(plant, run):
    job = plant.job(
        card("fine", value=WINDOW),
        card("stale", value=WINDOW, on_failure="use_last_good"),
        card("feeds", value=WINDOW),
        card("fed", "emit", "feeds", on_failure="skip"),
    )
    run(job, *on(1))
    plant.broken = {"stale", "fed"}
    assert run(job, *on(2))["status"] == "delivered"
    plant.broken = set()

    run(job, *on(3))

    assert [plant.given[id][8:10] for id in ("fine", "stale", "feeds")] == ["02", "01", "01"]


def test_a_moved_job_keeps_its_cursor_and_a_forgotten_one_starts_again(plant, run, cli):
    step = card("next", value="{{ (cursor or 0) + 1 }}")
    run(plant.job(step))
    moved = plant.job(step, name="moved")
    assert cli("move", "plant", moved).code == 0
    run(moved)
    assert plant.given["next"] == 2

    assert cli("memory", "forget", "moved", "--yes").code == 0
    run(moved)
    assert plant.given["next"] == 1


def test_old_outputs_go_but_the_last_runs_table_stays_for_compare(plant, run, home, ledger):
    job = plant.job(
        card("n", "sql", query="select 'a' as k, 1 as n"), card("moved", "compare", "n"), card("x")
    )
    kept = [run(job)["run_id"]]
    plant.broken = {"x"}
    kept += [run(job)["run_id"] for _ in range(4)][1:]
    assert {folder.name for folder in home.glob("outputs/*")} <= set(kept)
    plant.broken = set()

    assert "1 unchanged" in run(job)["steps"][1]["summary"]
    with ledger.reading() as connection:
        assert len(progress.of_job(connection, "plant")) == 6


def watching(plant, run, on_failure="skip", **keys):
    job = plant.sending(card("disk", on_failure=on_failure), send_when="disk.value > 90", **keys)

    def at(value):
        plant.values["disk"], plant.broken = value, {"disk"} if value is None else set()
        return run(job)

    return at


def test_one_alert_when_the_condition_starts_and_one_when_it_clears(plant, run):
    at = watching(plant, run)

    results = [at(value) for value in (10, 95, 97, None, 96, 10, 10)]

    assert [result["status"] == "delivered" for result in results] == [0, 1, 0, 0, 0, 1, 0]
    assert results[3]["failures"][0]["source"] == "disk"
    assert ["gave 95" in plant.messages()[0], "gave 10" in plant.messages()[1]] == [True, True]


def test_an_alert_that_did_not_go_out_is_sent_by_the_next_run(plant, run, web):
    at = watching(plant, run)
    web.add("/hooks/readers", Reply("no such hook", 404))
    assert at(95)["status"] == "failed"
    web.add("/hooks/readers", "ok")

    assert [at(95)["status"], at(95)["status"]] == ["delivered", "nothing_new"]


def test_old_data_never_gives_the_all_clear(plant, run):
    at = watching(plant, run, "use_last_good", approval="always")
    alert = at(95)
    assert at(99)["status"] == at(None)["status"] == "nothing_new"

    assert at(10)["status"] == "nothing_new"
    assert at(95)["report"]["id"] != alert["report"]["id"]


def test_a_rejected_alert_is_neither_repeated_nor_cleared(plant, run, cli):
    at = watching(plant, run, approval="always")
    cli("reject", at(95)["report"]["id"])

    assert [at(value)["status"] for value in (95, 10, 95)] == [
        "nothing_new",
        "nothing_new",
        "awaiting_approval",
    ]


STATES = [None, "waiting", "approved", "delivered", "failed", "rejected", "expired", "replaced"]


@given(
    st.lists(st.tuples(st.sampled_from([ALERT, "a"]), st.sampled_from(STATES), st.booleans()), max_size=12)
)
def test_deleting_needless_marks_changes_nothing_that_a_run_can_ask(history):
    now = datetime(2027, 3, 1, tzinfo=UTC)
    marks = [
        Mark(
            job="j",
            run_id=str(number),
            step=step,
            at=now,
            report="id" if state else "" if holds else None,
            state=state,
            output=Output(summary="", values={"holds": holds}),
        )
        for number, (step, state, holds) in enumerate(history)
    ]
    spent = list(Past(marks, now).needless({"a"}, {"a"}))

    def answers(past):
        return (
            past.success("a", ""),
            past.last_good("a", ""),
            [past.alert_held(told=it) for it in (True, False)],
        )

    kept = [mark for mark in marks if mark not in spent]
    assert answers(Past(kept, now)) == answers(Past(marks, now))
    assert sum(mark.counts for mark in kept) <= 2


def test_a_briefs_stories_join_the_report_and_are_told_only_once_delivered(plant, newsroom, run, cli):
    job = plant.job(card("news", "brief", sources=[newsroom.feed]), card("a"), deliver=[plant.hook])
    newsroom.publish("bridge")
    first = run(job)
    newsroom.publish("chess")

    second = run(job)
    assert (slugs_of(first), slugs_of(second)) == ({"bridge"}, {"bridge", "chess"})
    assert run(job)["report"] is None
    cli("approve", second["report"]["id"])

    [sent] = plant.messages()
    assert slugs_in(sent) == {"bridge", "chess"} and "a gave 1" in sent
    assert not run(job)["stories"]


def test_an_alert_clears_when_the_step_that_it_names_has_no_cause_to_run(plant, run):
    steps = card("down"), card("details", "emit", "down", when="value > 0")
    job = plant.sending(*steps, send_when="steps.details.value > 0")
    run(job)
    plant.values["down"] = 0

    assert (run(job)["status"], len(plant.messages())) == ("delivered", 2)
