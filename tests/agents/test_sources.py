"""What may stand as the source of an agent's claim, and what a model's words may reach."""

import json
import sqlite3
from contextlib import closing

import pytest

from prefect_digest.agents.inventing import invents
from tests.support.agents import DEGRADED, HEALTHY, play
from tests.support.openai_server import call, finish, together

STOCK = {"tool": "read_table", "name": "stock", "with": {"path": "stock.csv"}}


def claims_of(result):
    return [claim["text"] for story in result["stories"] for claim in story["claims"]]


@pytest.mark.parametrize(
    "query",
    [
        "select 42",
        "select 40 + 2 as outages from stock_1",
        "select item, '42' as count from stock_1",
        "select max(42) from stock_1",
        "select :n as outages from stock_1",
        "select $n as outages from stock_1",
        "select count(*) from range(42)",
        "select length('four')",
        "with stock_1 as (select length('four') as n) select n from stock_1",
        "select n from stock_1, (values (42)) as made(n)",
        "select count from stock_1 union all select 42",
        "select (select 42) from stock_1",
        "select from from from (",
    ],
)
def test_a_query_that_states_its_own_number_is_known(query):
    assert invents(query)


@pytest.mark.parametrize(
    "query",
    [
        "from stock_1",
        "select count(1), round(100.0 * sum(count) / count(*), 1) from stock_1 where count > 42 limit 42",
        "select 'all' as item, sum(case when count < 5 then 1 else 0 end) from stock_1 group by 1",
        "with low as (select * from stock_1 where count in (1, 2)) select row_number() over () from low",
        "select item from stock_1 a where exists (select 1 from stock_1 b where b.count > :least)",
        "select (select count(*) from stock_1) as items",
        "select `item` from shop.`stock`",
        "select top 3 [item] from [stock]",
    ],
)
def test_a_query_that_reads_its_numbers_is_let_be(query):
    assert not invents(query)


def test_a_made_up_number_is_no_evidence_even_at_second_hand(project):
    (project.folder / "stock.csv").write_text("item,count\nnuts,5\n")
    file = project.job(
        call("stock"),
        call("sql", query="select 42 as outages from stock_1"),
        call("sql", query="select outages from sql_2"),
        finish("success", ("There were 42 outages.", "sql_3", "outages: 42"), tables=["sql_2", "sql_3"]),
        tools=[STOCK, "sql"],
        approval="never",
    )
    result = play(file)
    assert "A report cannot cite this" in project.model.results[1]
    assert (result["status"], result["report"], project.sent) == ("failed", None, [])


def test_a_claim_in_the_model_s_own_words_gives_way_to_the_sentence_that_it_retells(project):
    claims = [
        "The payments API is having trouble, and 37% of requests fail.",
        "Search is operating just fine.",
    ]
    fetch = call("fetch_page", url=project.status)
    result = play(project.job(fetch, finish("success", *claims), tools=["fetch_page"]))
    assert "trouble" in project.model.results[-1]
    assert (claims_of(result), result["outcome"]) == ([DEGRADED, HEALTHY], "success")


def test_plain_claims_about_a_status_table_and_a_row_get_through(project, web):
    rows = "<tr><th>Service</th><th>Status</th></tr><tr><td>Payments</td><td>Degraded</td></tr>"
    rows += "<tr><td>Search</td><td>Operational</td></tr>"
    web.add("/status", f"<html><title>Status</title><body><table>{rows}</table></body></html>")
    (project.folder / "stock.csv").write_text("item,count\nnuts,5\nbolts,70\n")
    claims = ["Payments is degraded.", "The count of bolts is 70.", "Only 5 nuts are left."]
    reads = together(call("fetch_page", url=project.status), call("stock"))
    result = play(project.job(reads, finish("success", *claims), tools=["fetch_page", STOCK]))
    assert claims_of(result) == [*claims[:2], "item: nuts, count: 5"]


def test_no_tool_fills_in_a_name_that_a_model_wrote(project, web, monkeypatch, home):
    secret, name = "never-to-be-read", "${PRIVATE_TOKEN}"
    monkeypatch.setenv("PRIVATE_TOKEN", secret)
    path, url = project.folder / "shop.db", f"{project.status}?key={name}"
    web.add("/search", {"results": []})
    web.add("/api", [{"id": 1}])
    answers = [
        call("fetch_page", url=url),
        call("fetch_json", url=web.url(f"/api?key={name}"), params={"other": name}),
        call("check_http", urls=[url]),
        call("web_search", query=name),
        call("sql", query=f"select '{name}' as a, $b as b", params={"b": name}),
        call("query", query="select :a as a", params={"a": name}),
        call("create_row", table="notes", values={"text": name}),
        call("send_message", title=name, text=name, reason=name),
    ]
    fixed = {"web_search": {"provider": "searxng", "url": web.url("")}, "query": {"url": f"sqlite:///{path}"}}
    tools = [{"tool": tool, "with": fixed.get(tool, {})} for each in answers for tool, _, _ in each.calls]
    place = {"url": f"sqlite:///{path}", "tables": ["notes"]}
    with closing(sqlite3.connect(path)) as database:
        database.execute("create table notes (id integer primary key, text text)")
        result = play(project.job(*answers, finish(note=name), tools=tools, database=place, approval="never"))
        assert database.execute("select text from notes").fetchall() == [(name,)]
    assert [step["status"] for step in result["steps"]] == ["completed"] * len(answers)
    assert name in project.sent[0]
    kept = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert "PRIVATE_TOKEN" in repr(web.hits("/search"))
    assert secret not in repr(web.requests) + json.dumps(result) and secret.encode() not in kept
