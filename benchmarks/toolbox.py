"""A pipeline and an agent that between them call every built-in tool once, one after another."""

import csv
import json
import sqlite3
from contextlib import closing
from itertools import cycle, pairwise

from tests.support import sales
from tests.support.openai_server import call, finish
from tests.support.pipelines import card

ROWS_AN_ARTICLE = 1000


def _shop(supply):
    """The same orders in a file, a database and an API, with a log line for each."""
    orders, place = list(sales.orders(ROWS_AN_ARTICLE * len(supply.rows))), supply.place
    columns, rows = list(orders[0]), [list(order.values()) for order in orders]
    with (place / "orders.csv").open("w", newline="") as file:
        csv.writer(file).writerows([columns, *rows])
    with closing(sqlite3.connect(place / "shop.db")) as shop, shop:
        shop.execute("create table copy (id integer primary key, cents integer)")
        shop.execute(f"create table orders (id integer primary key, {', '.join(columns[1:])})")
        shop.executemany(f"insert into orders values ({', '.join('?' * len(columns))})", rows)
    lines = (f"{'INFO' if number % 100 else 'ERROR'} order {number}\n" for number in range(len(rows)))
    (place / "shop.log").write_text("".join(lines))
    return f"sqlite:///{place}/shop.db", supply.web.add("/orders", json.dumps(orders))


def _in_a_row(cards):
    """Side by side, each would be timed with the others' work."""
    for earlier, later in pairwise(cards):
        later["needs"] = list(dict.fromkeys([*later["needs"], earlier["id"]]))
    return cards


def jobs(supply, model):
    """The keys of both jobs, by kind."""
    (database, api), place = _shop(supply), supply.place
    pages, of_file = [url for _, _, url in supply.rows], {"table": "file"}
    write = {"url": database, "target": "copy", "key": "id", "table": "prices"}
    steps = [
        card("file", "read_table", path=str(place / "orders.csv")),
        card("stored", "query", url=database, query="select * from orders"),
        card("served", "fetch_json", url=api),
        card("valid", "validate", "file", unique="id", columns={"quantity": {"min": 1}}, **of_file),
        card("prices", "sql", "file", query="select id, cents from file"),
        card("changes", "compare", "file", "served", key="id", against="served", **of_file),
        card("saved", "export", "file", path=str(place / "out.csv"), **of_file),
        card("added", "upsert", "prices", **write),
        card("removed", "delete_rows", "prices", **write),
        card("bars", "chart", "file", x="status", y="cents", **of_file),
        card("words", "summarize", "file"),
        card("health", "check_http", urls=pages),
        card("errors", "scan_log", path=str(place / "shop.log")),
        card("news", "brief", sources=supply.feed()),
        card("told", "send_message", text="All is well."),
    ]
    row = {"table": "copy", "where": {"id": -1}}
    calls = [
        ("now", {}),
        ("web_search", {"query": "news", "max_results": 10}),
        ("fetch_page", {"url": pages[0]}),
        ("remember", {"text": supply.rows[0][0]}),
        ("recall", {"query": supply.rows[0][0]}),
        ("read_rows", {"table": "orders", "where": {"quantity": 2}}),
        ("create_row", {"table": "copy", "values": {"id": -1, "cents": 1}}),
        ("update_rows", row | {"values": {"cents": 2}}),
        ("delete_row", row),
    ]
    script = cycle([*(call(name, **arguments) for name, arguments in calls), finish("nothing_to_report")])
    model.answers = [lambda _: next(script)]
    (service,) = supply.search()
    search = {"tool": "web_search", "with": {"provider": service["provider"], "url": service["url"]}}
    both = {"approval": "never", "deliver": [{"type": "webhook", "url": supply.web.add("/hook", "")}]}
    return {
        "pipeline": both | {"steps": _in_a_row(steps)},
        "agent": both
        | {
            "goal": "Try each tool.",
            "model": "openai:stand-in",
            "database": {"url": database, "tables": ["orders", "copy"]},
            "tools": [search if name == "web_search" else name for name, _ in calls],
        },
    }
