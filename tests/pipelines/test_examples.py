"""The ready jobs, the documented examples, and a user's own flows."""

import re
import runpy
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from prefect import flow

from prefect_digest import Memory, call_tool, draft_report, gate, notify, open_run, state_of
from prefect_digest.errors import JobError
from prefect_digest.flows import custom
from prefect_digest.testing import sandbox
from tests.support import sales
from tests.support.pipelines import card, statuses

ROOT = Path(__file__).parents[2]


@pytest.fixture
def flows(tmp_path, monkeypatch):
    monkeypatch.setenv("SAMPLE_SHOP_API", "")
    return shutil.copytree(ROOT / "flows", tmp_path / "flows", ignore=shutil.ignore_patterns("sample-data"))


def execute(database, *statements):
    with closing(sqlite3.connect(database)) as connection, connection:
        return [connection.execute(each).fetchall() for each in statements][-1]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_sales_report_nets_the_apis_refunds_against_the_databases_orders(flows, run):
    result = run(flows / "daily-sales.yaml", "--as-of", "2027-03-02T07:07")

    orders = runpy.run_path(str(flows / "samples.py"))["orders_on"](datetime(2027, 3, 1, tzinfo=UTC).date())
    north = sum(
        paid for number, (_, _, region, paid) in enumerate(orders) if region == "North" and number % 23
    )
    report = Path(result["report"]["path"]).read_text()
    assert (result["status"], result["failures"]) == ("delivered", [])
    assert f"{north:,.2f}" in report and report.count("![") == 2


def test_the_sync_run_twice_leaves_the_same_rows_and_is_undone_if_its_check_fails(flows, api):
    job, users = flows / "user-sync.yaml", "select * from users order by id"
    with sandbox() as box:
        assert box.run(job).status == box.approve().status == "awaiting_approval"
        assert box.approve().status == "delivered"
        synced = execute(flows / "sample-data/app.db", users)
        assert len(synced) == 18 and synced[2] == ("0003", "user3@example.org", "support")

        assert box.run(job).status == "delivered"
        assert execute(flows / "sample-data/app.db", users) == synced

        staff = flows / "sample-data/staff.csv"
        staff.write_text(
            staff.read_text()
            .replace("support", "sales")
            .replace("1@example.org,sales,active", "1@example.org,sales,left")
        )
        box.run(job), box.approve()
        failed = box.approve().to_json()
    assert (failed["status"], statuses(failed)["update"], statuses(failed)["remove"]) == (
        "failed",
        "undone",
        "undone",
    )
    assert execute(flows / "sample-data/app.db", users) == synced


def test_the_monitor_alerts_only_on_change(flows, run):
    results = [run(flows / "service-monitor.yaml") for _ in range(3)]

    assert [result["status"] for result in results] == ["delivered", "nothing_new", "delivered"]
    assert "payment gateway timed out" in Path(results[0]["report"]["path"]).read_text()


def test_the_plain_flow_remembers_and_sends_only_once_approved(flows, api):
    late_order_report = runpy.run_path(str(flows / "late_orders.py"))["late_order_report"]
    with sandbox() as box:
        Memory("late-orders").remember("In May, parcels were held at customs for a week.")

        assert late_order_report(["digest-slack/team"]).status == "awaiting_approval" and not box.sent
        assert box.approve().status == "delivered"
        assert len(Memory("late-orders").recall("held at customs")) == 2
    [sent] = box.sent
    assert "| held at customs | 3 | 7 |" in sent.markdown and "In May" in sent.markdown


@pytest.mark.parametrize("written", examples("pipelines.md", "yaml"), ids=lambda text: text.split()[1])
def test_each_documented_pipeline_gives_a_report(plant, written):
    (plant.folder / "orders.csv").write_text("region,amount\nnorth,10\nsouth,2\n")
    (plant.folder / "feed.xml").write_text('<rss version="2.0"><channel><title>Quiet</title></channel></rss>')
    table = "create table orders as select 1 as id, 'south' as region, '2027-03-01 08:00:00' as placed"
    execute(plant.folder / "shop.db", table)
    (plant.folder / "job.yaml").write_text(written)

    shown = plant.preview(plant.folder / "job.yaml", datetime(2027, 3, 1, 9, tzinfo=UTC))

    assert (shown.result.status, shown.result.failures) == ("draft", []) and "south" in shown.markdown


def test_the_documented_flow_passes_its_documented_test_and_resumes_from_its_file(
    tmp_path, monkeypatch, api, cli
):
    script = tmp_path / "prices.py"
    script.write_text("\n".join(each for each in examples("python.md", "python") if "set_prices" in each))
    monkeypatch.chdir(tmp_path)
    execute("shop.db", "create table prices (item text primary key, price real)")
    defined = runpy.run_path(str(script))
    defined["test_nothing_is_sent_unapproved"]()

    waiting = defined["set_prices"](3.0)
    monkeypatch.setattr(custom, "_started_here", {})
    monkeypatch.chdir(ROOT)

    assert cli("approve", waiting.report.id, "--json").json["status"] == "awaiting_approval"
    assert execute(tmp_path / "shop.db", "select * from prices") == [("tea", 3.0)]


def test_the_documented_tool_serves_as_a_step(plant):
    [written] = [each for each in examples("python.md", "python") if "def large_orders" in each]
    (plant.folder / "own_tools.py").write_text(written)
    steps = (
        card("all", "sql", query="select unnest([5, 50]) as amount"),
        card("large", "large_orders", "all", least=9),
    )

    shown = plant.preview(plant.job(*steps, plugins="own_tools.py"), datetime.now(UTC))

    assert [step["rows"] for step in shown.result.steps] == [2, 1]


def test_an_own_flow_stops_at_a_rejected_call_and_compares_with_its_last_delivered_run(plant, api):
    @flow
    def counting(count: int, write: bool = False, tool: str = "compare"):
        with open_run(name="counting") as run:
            moved = call_tool(run, tool, needs={"now": [{"what": "users", "n": count}]})
            if write:
                call_tool(run, "change")
            draft = draft_report(run, {"Change": moved})
            if gate(run, draft):
                notify(run, draft)
        return state_of(run.result())

    with sandbox() as box:
        assert counting(10).status == "delivered"
        assert counting(20, write=True).status == "awaiting_approval"
        assert (box.reject().status, plant.changed) == ("rejected", [])
        assert "| n_before | 10 |" in Path(counting(30).report.path).read_text()
        with pytest.raises(JobError, match="did you mean 'compare'"):
            counting(1, tool="compar")


def test_forty_steps_give_the_totals_that_plain_python_does(plant, run, web):
    rows = list(sales.orders(2000))
    data = {"orders": rows, "customers": sales.customers()}
    sources = [{"tool": "fetch_json", "url": web.add(f"/{name}", each)} for name, each in data.items()]

    assert len(run(plant.sending(*sales.steps(*sources)))["steps"]) == 40
    assert [sales.reported(message) for message in plant.messages()] == [sales.expected(rows)]


def test_killed_at_step_37_it_runs_only_the_unfinished_steps(tmp_path, web, api):
    assert sales.killed_at_step_37(tmp_path, web) == [37, 38, 39, 40]
