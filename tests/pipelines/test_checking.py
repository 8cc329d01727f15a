import pytest
from hypothesis import given
from hypothesis import strategies as st

from prefect_digest.errors import JobError
from prefect_digest.jobs.loading import load_job
from prefect_digest.pipelines.cards import Step
from prefect_digest.pipelines.graph import Graph
from tests.support.pipelines import card

A = card("a")
CSV = {"tool": "read_table", "path": "a.csv"}
FAULTS = {
    "step 'a': a cycle, as a waits for b waits for a": [card("a", "emit", "b"), card("b", "emit", "a")],
    "step 'a': a cycle": [card("a", on_failure={"run": "a"})],
    "step 'a': tool: unknown tool 'sqll'; did you mean 'sql'": [card("a", "sqll")],
    "step 'b': needs: unknown step 'order'; did you mean 'orders'": [
        card("orders"),
        card("b", "emit", "order"),
    ],
    "step 'a': on_failure: unknown step 'b'": [card("a", on_failure={"run": "b"})],
    "step 'a': on_failure: unknown choice 'skipp'": [card("a", on_failure="skipp")],
    "step 'A_b': another step has this id": [card("a-b"), card("A_b")],
    "step 'a b': id: use up to 64": [card("a b")],
    "step 'a': system: the job has no 'limits'": [card("a", system="crm")],
    "step 'a': with.query: this key is required": [card("a", "sql")],
    "step 'a': with: unknown key 'valu'; did you mean 'value'": [card("a", valu="{{ now }}")],
    "step 'a': with.count: should be a valid integer": [card("a", count="many")],
    "step 'a': timeout: '30' is not a duration": [card("a", timeout=30)],
    "step 'a': expect.1.: 'rows >' is not an expression": [card("a", expect="rows >")],
    "step 'a': expect: a gives no such value.*did you mean 'rows'": [card("a", **CSV, expect="rowz > 0")],
    "step 'b': expect: b gives no such value": [
        A,
        card("b", "sql", query="select 1 as n", expect="total > 0"),
    ],
    "step 'a': when: unknown name 'rows'": [card("a", when="rows > 0")],
    "step 'b': when: 'a.value' is of a step that this one does not need": [A, card("b", when="a.value")],
    "step 'b': when: unknown step 'z'": [A, card("b", "emit", "a", when="z.rows")],
    "step 'c': when: say which step 'rows' is of": [A, card("b"), card("c", "emit", "a", "b", when="rows")],
    "step 'a': with: unknown name 'window.begin'": [card("a", value="{{ window.begin }}")],
    "step 'a': with.query: a value cannot be written into SQL": [card("a", "sql", query="select {{ now }}")],
    "step 'a': with.url: a value can stand only in the path": [card("a", url="http://{{ cursor }}/a")],
    "step 'a': with.url: a value can stand only in the path or": [card("a", url="${API}{{ cursor }}")],
    "step 'a': with.url: this cannot depend": [
        card("a", "query", url="sqlite:///{{ today }}", query="select 1")
    ],
    "step 'a': on_failure: diagnose needs the job's 'model'": [card("a", on_failure="diagnose")],
    "step 'a': on_failure: an earlier run's output cannot": [card("a", "change", on_failure="use_last_good")],
    "step 'a': give 'sources' to read": [card("a", "brief")],
    "step 'b': a job has one memory of news": [card(id, "brief", topic="chess") for id in "ab"],
    "step 'a': it needs a table: put the step": [card("a", "export", path="a.csv")],
    "step 'b': with.table: 'c' is not in `needs`, which has a": [A, card("b", "chart", "a", table="c")],
    "step 'b': with.against: 'last_run' .* leave it out": [A, card("b", "compare", "a", against="last_run")],
    "step 'b': there is no table a; the tables are the steps in `needs`": [
        A,
        card("b", "sql", query="with x as (from A) from x"),
    ],
    "written .name": [card("a", "sql", query="select 1 = :n", params={"n": 1})],
    "unknown key 'skip_rows'; did you mean 'header_row'": [card("a", **CSV, skip_rows=2)],
    "unknown tool 'read_csv'; did you mean 'read_table'": [card("a", "read_csv")],
    "with.date_format: .* DD.MM.YYYY is %d.%m.%Y": [card("a", **CSV, date_format="DD.MM.YYYY")],
    "with.path: this is an address": [card("a", "read_table", path="http://127.0.0.1/a.csv")],
    "steps: List should have at least 1": [],
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_with_its_step_when_the_file_is_loaded(plant, message):
    with pytest.raises(JobError, match=message):
        load_job(plant.job(*FAULTS[message]))


def test_names_in_send_when_and_systems_are_checked(plant):
    with pytest.raises(JobError, match="send_when: unknown step 'chek'; did you mean 'check'"):
        load_job(plant.job(card("check"), send_when="chek.value > 0"))
    with pytest.raises(JobError, match="step 'a': system: unknown system 'cmr'"):
        load_job(plant.job(card("a", system="cmr"), limits={"crm": {"concurrency": 1}}))


def test_a_fault_in_the_last_step_keeps_the_first_from_running(plant, cli):
    finished = cli("run", plant.job(A, card("b", "emit", "c")), "--json")

    assert (finished.code, finished.json["status"], plant.ran) == (2, "failed", [])


def test_cards_are_read_as_people_type_them(plant):
    typed = {"ID": "Totals", "Tool": "Emit", "needs": "RAW_orders", "On-Failure": "Use last good"}
    job = load_job(
        plant.job(card("raw-orders"), typed | {"when": "{{ raw-orders.value > 0 }}", "with": None})
    )

    assert (job.graph.inputs["Totals"], job.steps[1].on_failure) == (["raw-orders"], "use_last_good")


def test_a_typed_secret_is_masked_when_the_job_is_stored(plant):
    job = load_job(plant.job(card("a", "query", url="postgresql://me:hunter22@db/shop", query="select 1")))

    assert "hunter22" not in job.model_dump_json()
    assert "select 1" in job.model_dump_json()


@given(st.lists(st.sets(st.integers(0, 11)), min_size=1, max_size=12), st.randoms())
def test_steps_come_after_all_that_they_need_whatever_their_order_in_the_file(needs, random):
    message = {"tool": "send_message", "with": {"text": "hi"}}
    steps = [
        Step.model_validate(message | {"id": f"s{number}", "needs": [f"s{it}" for it in each if it < number]})
        for number, each in enumerate(needs)
    ]
    random.shuffle(steps)
    graph = Graph(steps)

    order = [step.id for step in graph.order]
    assert sorted(order) == sorted(step.id for step in steps)
    assert all(
        set(step.needs) <= graph.before[step.id] <= set(order[: order.index(step.id)]) for step in steps
    )
