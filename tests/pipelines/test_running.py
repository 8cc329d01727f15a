import threading
import time
from pathlib import Path

from tests.support.openai_server import StandInModel
from tests.support.pipelines import card, statuses
from tests.support.prefect_server import eventually


def report_of(result):
    return Path(result["report"]["path"]).read_text()


def test_the_report_shows_the_last_steps_and_rows_set_aside_once_approved(plant, run, cli):
    (plant.folder / "orders.csv").write_text("region,amount\nnorth,10\nsouth,5\nnorth,3\nwest,-4\n")
    totals = "select region, sum(amount) as total from clean group by 1"
    job = plant.job(
        card("orders", "read_table", path="orders.csv"),
        card("clean", "validate", "orders", columns={"amount": {"min": 0}}, max_bad="50%"),
        card("totals", "sql", "clean", query=totals, expect="rows > 0", title="By region"),
        card("hidden", show=False),
        deliver=[plant.hook],
    )
    first, second = run(job), run(job)

    assert (first["status"], plant.messages()) == ("awaiting_approval", [])
    assert [step["rows"] for step in first["steps"]] == [4, 3, 2, None]
    assert (second["status"], second["report"]) == ("nothing_new", None)
    assert cli("approve", first["report"]["id"], "--json").json["status"] == "delivered"
    [sent] = plant.messages()
    assert "## By region" in sent and "| north | 13 |" in sent and "rows set aside" in sent and "west" in sent
    assert "## Orders" not in sent and "hidden" not in sent.lower()


def test_a_users_template_can_show_any_step(plant, run):
    (plant.folder / "own.md.j2").write_text("# Own\n\n{{ steps.first.text }} / {{ steps.second.text }}")

    result = run(plant.job(card("first", value=3), card("second", "emit", "first"), template="own.md.j2"))

    assert "first gave 3 / second gave 1" in report_of(result)


def test_each_step_is_a_named_task_whose_state_and_dependencies_prefect_shows(plant, run, api):
    plant.broken = {"flaky"}
    steps = [
        card("a"),
        card("unwanted", "emit", "a", when="a.value > 5"),
        card("after-unwanted", "emit", "unwanted", "a"),
        card("flaky", on_failure="skip", retries=2),
        card("write", "change", "a"),
        card("after-write", "emit", "write"),
    ]
    result = run(plant.job(*steps))

    def ended():
        tasks = api.post("/task_runs/filter", flow_runs={"id": {"any_": [result["run_id"]]}})
        return sum(task["state_type"] == "COMPLETED" for task in tasks) == len(steps) and tasks

    tasks = {task["name"]: task for task in eventually(ended)}
    assert {name: task["state_name"] for name, task in tasks.items()} == {
        "a": "Completed",
        "unwanted": "Skipped",
        "after-unwanted": "Skipped",
        "flaky": "SkippedAfterFailure",
        "write": "Waiting",
        "after-write": "Waiting",
    }
    upstream = {each["id"] for each in tasks["after-unwanted"]["task_inputs"]["wait_for"]}
    assert upstream == {tasks["a"]["id"], tasks["unwanted"]["id"]}
    assert sorted(plant.ran) == ["a", "flaky", "flaky", "flaky"]


def test_100_steps_run_side_by_side_within_their_bound(plant, run):
    together, working, most = threading.Barrier(3, timeout=60), set(), []

    def watched(id):
        working.add(id)
        most.append(len(working))
        if id in ("s0", "s1", "s99"):
            together.wait()
        working.remove(id)

    # The last step of the file must start while 97 others wait for the first two.
    steps = [card(f"s{n}", "emit", *([f"s{n - 2}"] if 2 <= n < 99 else [])) for n in range(100)]
    plant.during = {step["id"]: lambda id=step["id"]: watched(id) for step in steps}
    result = run(plant.job(*steps, parallel=3))

    assert list(statuses(result).values()) == ["completed"] * 100 and max(most) == 3


def test_a_failed_expectation_fails_the_run_and_tells_the_owner(plant, run):
    steps = card("a", value=0, expect=["value >= 0", "value > 0"]), card("b", "emit", "a")
    result = run(plant.sending(*steps, owner=[plant.owner]))

    assert (result["status"], statuses(result)) == ("failed", {"a": "failed", "b": "skipped"})
    assert result["failures"] == [{"source": "a", "error": "expected value > 0, but value is 0"}]
    assert not plant.messages() and "but value is 0" in plant.messages("owner")[0]


def test_the_last_good_output_stands_in_and_is_marked_stale_in_all_made_from_it(plant, run):
    source = plant.folder / "a.csv"
    steps = [
        card("a", "read_table", path="a.csv", on_failure="use_last_good"),
        card("sum", "sql", "a", query="select sum(n) as total from a"),
    ]
    job = plant.job(*steps)
    assert "no earlier run" in run(job, "--as-of", "2027-01-01T09:00")["failures"][0]["error"]
    source.write_text("n\n40\n2\n")
    assert "stale" not in report_of(run(job, "--as-of", "2027-01-02T09:00")).lower()
    source.unlink()

    results = [run(job, "--as-of", f"2027-01-0{day}T09:00") for day in range(3, 8)]

    assert {(each["status"], statuses(each)["a"]) for each in results} == {("delivered", "stale")}
    last = report_of(results[-1])
    assert (
        "42" in last
        and "stale" in last.lower()
        and "2 Jan" in last
        and results[-1]["report"]["confidence"] < 1
    )


def test_another_step_runs_only_in_place_of_one_that_failed(plant, run):
    job = plant.job(
        card("total", "emit", "live", value="{{ live.value * 10 }}"),
        card("live", value=1, on_failure={"run": "mirror"}),
        card("mirror", value=2),
    )
    assert statuses(run(job))["mirror"] == "skipped" and plant.given["total"] == 10
    plant.broken = {"live"}

    result = run(job)

    assert (result["status"], plant.given["total"]) == ("delivered", 20)
    assert "live is down" in report_of(result) and "mirror gave" not in report_of(result)


def test_a_message_can_follow_a_failure_but_stands_in_for_no_data(plant, run):
    plant.broken = {"live"}
    result = run(
        plant.sending(
            card("live", on_failure={"run": "tell"}),
            card("tell", "send_message", text="No figures: {{ live.error }}"),
            card("total", "emit", "live"),
        )
    )

    assert statuses(result) == {"live": "skipped", "tell": "completed", "total": "skipped"}
    assert ["live is down" in message for message in plant.messages()] == [True]


def test_a_person_is_asked_about_a_failure_and_the_step_is_tried_once_more(plant, run, cli):
    plant.broken = {"a", "b"}
    asked = run(plant.job(card("ok"), card("a", on_failure="ask"), card("b", "emit", "a", on_failure="ask")))
    assert asked["status"] == "awaiting_approval" and "a is down" in report_of(asked)
    plant.broken = {"b"}

    again = cli("approve", asked["report"]["id"], "--json").json
    done = cli("approve", again["report"]["id"], "--json").json

    assert (done["status"], statuses(done)) == (
        "delivered",
        {"ok": "completed", "a": "completed", "b": "skipped"},
    )
    assert sorted(plant.ran) == ["a", "a", "b", "b", "ok"] and done["failures"][0]["source"] == "b"


def test_rejecting_the_question_ends_the_run_and_undoes_its_changes(plant, run, cli):
    plant.broken = {"b"}
    asked = run(plant.job(card("a", "change", approval="never"), card("b", "emit", "a", on_failure="ask")))

    assert cli("reject", asked["report"]["id"], "--json").json["status"] == "rejected"
    assert (plant.ran, plant.undone) == (["a", "b"], ["a"])


def test_a_model_advises_the_owner_and_sees_no_secret(plant, run, web, monkeypatch):
    model = StandInModel(web, monkeypatch)
    model.answers = [{"cause": "The host is down.", "advice": "Restart it."}]
    monkeypatch.setenv("KEY", "very-secret-key")
    plant.broken = {"a"}

    job = plant.job(
        card("a", value="${KEY}", on_failure="diagnose"), model="openai:stand-in", owner=[plant.owner]
    )
    result = run(job)

    assert (result["status"], result["usage"]["model_calls"]) == ("failed", 1)
    assert "Restart it." in plant.messages("owner")[0]
    assert "a is down" in model.prompts[0] and "very-secret" not in model.prompts[0]


def test_the_deadline_fails_the_run_whatever_the_card_says(plant, run):
    plant.during["a"] = lambda: time.sleep(0.5)
    result = run(plant.job(card("a"), card("b", "emit", "a", on_failure="skip"), deadline="400ms"))

    assert result["status"] == "failed" and "deadline" in result["failures"][0]["error"]
    assert "b" not in plant.ran


def test_a_reminder_sends_its_text_once_and_no_report(plant, run):
    step = card("remind", "send_message", text="Renew the certificate", approval="never")
    result = run(plant.job(step, deliver=[plant.hook], schedule={"at": "2027-03-01T09:00"}))

    assert (result["status"], len(result["deliveries"])) == ("delivered", 1)
    assert ["Renew the certificate" in message for message in plant.messages()] == [True]


def test_a_pipeline_that_only_exports_reports_what_it_did(plant, run):
    steps = card("n", "sql", query="select 7 as n"), card("out", "export", "n", path="n-{{ today }}.csv")
    result = run(plant.job(*steps), "--as-of", "2027-03-01T09:00")

    assert result["status"] == "delivered" and "n-2027-03-01.csv" in report_of(result)
    assert (plant.folder / "n-2027-03-01.csv").read_text("utf-8-sig").split() == ["n", "7"]


def test_readers_see_no_folder_of_this_machine(plant, run):
    (plant.folder / "orders.csv").write_text("region,amount\nnorth,-1\n")
    job = plant.sending(
        card("orders", "read_table", path="orders.csv"),
        card("gone", "read_table", path="gone.csv", on_failure="skip"),
        card("clean", "validate", "orders", columns={"amount": {"min": 0}}, on_failure="skip"),
        card("file", "export", "orders", path="out/orders.csv"),
    )
    result = run(job)

    [sent] = plant.messages()
    assert "written to out/orders.csv" in sent and "no such file in the job's folder" in sent
    assert "They are in outputs/" in sent and plant.folder.name not in sent
    assert [failure["source"] for failure in result["failures"]] == ["gone", "clean"]
    assert str(plant.folder) in result["steps"][1]["summary"]
