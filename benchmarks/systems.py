"""Time and memory of the tools that reach outside systems, each in a process of its own."""

import json
import os
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

from benchmarks.measuring import cost_of, show
from tests.support.databases import Database
from tests.support.postgres import postgres
from tests.support.web import Web

ROWS = 2_000_000
WRITTEN = 200_000
_COLUMNS = "id bigint primary key, customer text, amount numeric(10,2), placed timestamp, paid boolean"
_NUMBERS = f"with recursive n(i) as (select 1 union all select i + 1 from n where i < {ROWS})"


def work(name, arguments):
    from tests.support.tools import Bench

    bench, arguments, long = Bench(Path()), json.loads(arguments), {"timeout": timedelta(hours=1)}
    if name != "upsert":
        print(bench.run(name, arguments, **long).summary)
        return
    rows = bench.run("query", {"url": arguments["url"], "query": arguments.pop("rows")}, **long)
    fields = long | {"inputs": {"rows": rows}}
    bench.plan(name, arguments, **fields)
    done = bench.run(name, arguments, **fields)
    print(done.summary, "/", bench.undo(name, arguments, done, **fields).summary)


def measure(label, name, **arguments):
    cost = cost_of([sys.executable, "-m", "benchmarks.systems", name, json.dumps(arguments)])
    assert cost.output, f"{label} failed"
    show(label, [cost])
    print(f"    {cost.output.strip()}")


def measure_database(label, database):
    placed = "datetime(1800000000 + i, 'unixepoch')" if database.is_sqlite else "to_timestamp(1800000000 + i)"
    database.run(
        f"create table orders ({_COLUMNS})",
        f"insert into orders {_NUMBERS} select i, 'Customer ' || (i / 7), i / 100.0, {placed}, i > 9 from n",
    )
    for rows in (ROWS // 10, ROWS):
        query = f"select * from orders where id <= {rows}"
        measure(f"query, {label}, {rows:,}", "query", url=database.url, query=query, cursor="id")
    for rows in (WRITTEN // 10, WRITTEN):
        half = f"select id + {rows // 2} as id, customer, amount, placed, paid from orders"
        half += f" where id > {ROWS - rows}"
        measure(
            f"upsert, {label}, {rows:,}", "upsert", url=database.url, target="orders", key="id", rows=half
        )


def page(request):
    start, size = int(request.query["offset"]), int(request.query["limit"])
    numbers = range(start, min(start + size, int(request.query["of"])))
    return [
        {"id": each, "user": {"name": f"User {each}", "age": 30}, "total": each / 100} for each in numbers
    ]


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PREFECT_DIGEST_HOME"] = folder
        measure_database("SQLite", Database(f"sqlite:///{folder}/shop.db"))
        with postgres() as url:
            measure_database("PostgreSQL", Database(url))
        with Web() as web:
            for rows in (WRITTEN // 10, WRITTEN):
                arguments = {"params": {"of": rows}, "paging": {"type": "offset", "size": 1000}}
                measure(f"fetch_json, {rows:,}", "fetch_json", url=web.add("/", page), **arguments)
        for lines in (ROWS // 10, ROWS):
            with (log := Path(folder, f"{lines}.log")).open("w") as file:
                for number in range(lines):
                    level = "INFO" if number % 100 else "ERROR"
                    file.write(f"2027-03-01 09:00:00,123 {level} shop.orders: request {number} took 12 ms\n")
            measure(f"scan_log, {lines:,}", "scan_log", path=str(log), levels="error", patterns=r"took \d{4}")


if __name__ == "__main__":
    work(*sys.argv[1:]) if sys.argv[1:] else main()
