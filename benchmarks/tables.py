"""CPU time and peak memory of the table tools, at 20,000 rows and at ten and a hundred times that.

python -m benchmarks.tables [ROWS...]
"""

import os
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

from prefect_digest.tools.tables.store import save_rows
from tests.support.tools import Bench

RULES = {"id": {"unique": True}, "amount": {"min": 1}, "email": {"required": True, "pattern": r"\S+@\S+"}}
QUERIES = [
    "select * replace (amount * 2 as amount) from t order by email",
    "select t.*, u.amount as other from t join t as u using (id)",
    "select *, sum(amount) over (partition by region order by id) as running from t",
    "select email, sum(amount) as total, count(*) as orders from t group by 1",
]


def orders(count):
    for each in range(count):
        yield {
            "id": each,
            "zip": f"{each * 7 % 99_999:05}",
            "email": f"customer{each * 7919 % count}@example.org",
            "region": ("north", "south", "east", "west")[each % 4],
            "day": date(2027, 1, 1) + timedelta(days=each % 365),
            "amount": Decimal(each * 31 % 500_000).scaleb(-2),
        }


def timed(label, work):
    cpu, wall = time.process_time(), time.perf_counter()
    result = work()
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"  {label:34} {wall:7.3f} s {cpu:7.3f} CPU s {peak:5.0f} MB so far", flush=True)
    return result


def measure(count, folder):
    bench, long = Bench(folder), timedelta(hours=1)

    def run(name, arguments, **fields):
        return bench.run(name, arguments, timeout=long, **fields)

    run("sql", {"query": "from t"}, inputs={"t": [{"warm": 1}]})
    print(f"{count:,} rows")
    table = timed("make and save Python rows", lambda: save_rows(bench.context(timeout=long), orders(count)))
    inputs = {"t": bench.output([]).model_copy(update={"table": table})}
    german = "select * replace (strftime(day, '%d.%m.%Y') as day) from t"
    timed("export CSV", lambda: run("export", {"path": "t.csv"}, inputs=inputs))
    run(
        "export",
        {"path": "de.csv", "decimal": ","},
        inputs={"t": run("sql", {"query": german}, inputs=inputs)},
    )
    timed("read CSV", lambda: run("read_table", {"path": "t.csv"}))
    timed("read CSV with decimal commas", lambda: run("read_table", {"path": "de.csv"}))
    timed("export JSON", lambda: run("export", {"path": "t.json"}, inputs=inputs))
    timed("read JSON", lambda: run("read_table", {"path": "t.json"}))
    timed(
        "sql: group",
        lambda: run("sql", {"query": "select region, sum(amount) from t group by 1"}, inputs=inputs),
    )
    timed("validate", lambda: run("validate", {"columns": RULES}, inputs=inputs))
    first = run("compare", {"key": "id"}, inputs=inputs)
    timed("compare", lambda: run("compare", {"key": "id"}, inputs=inputs, previous=first))
    with ThreadPoolExecutor(4) as pool:
        timed(
            "sql: sort, join, window, group at once",
            lambda: list(pool.map(lambda query: run("sql", {"query": query}, inputs=inputs), QUERIES)),
        )

    def chain():
        output = inputs["t"]
        for _ in range(40):
            output = run("sql", {"query": "select * replace (id + 1 as id) from t"}, inputs={"t": output})

    if count <= 20_000:
        timed("40 sql steps in a row", chain)


def main():
    sizes = sys.argv[1:] or ["20000", "200000", "2000000"]
    if len(sizes) > 1:  # A process each, so that each has its own peak.
        for size in sizes:
            subprocess.run([sys.executable, "-m", __spec__.name, size], check=True)
        return
    with TemporaryDirectory() as folder:
        os.environ["PREFECT_DIGEST_HOME"] = folder
        measure(int(sizes[0]), Path(folder))


if __name__ == "__main__":
    main()
