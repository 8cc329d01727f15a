"""A pipeline's time against an empty Prefect flow, its memory on 2 million rows, and a kill at step 37.

Usage: python -m benchmarks.pipeline [speed] [memory] [kill]
"""

import csv
import json
import os
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from benchmarks.measuring import EMPTY_FLOW, cost_of, show
from tests.support import sales
from tests.support.prefect_server import COMMAND, prefect_server
from tests.support.web import Web

REPEATS = 5


def write_job(folder, name, steps, web):
    job = {"name": f"{name}-{uuid4().hex[:6]}", "steps": steps, "approval": "never"}
    path = folder / f"{name}.yaml"
    path.write_text(json.dumps(job | {"deliver": [{"type": "webhook", "url": web.add("/hook", "ok")}]}))
    return path


def checked_run(job, web, totals):
    cost = cost_of([*COMMAND, "run", job, "--json"])
    assert json.loads(cost.output)["status"] == "delivered", cost.output
    assert sales.reported(web.hits("/hook")[-1].json["markdown"]) == totals
    return cost


def speed(folder, web):
    rows = list(sales.orders(20_000))
    sources = [
        {"tool": "fetch_json", "url": web.add(f"/{name}", json.dumps(data))}
        for name, data in (("orders", rows), ("customers", sales.customers()))
    ]
    forty = write_job(folder, "forty", sales.steps(*sources), web)
    hundred = write_job(folder, "hundred", sales.steps(*sources, cleaning=76), web)
    totals = sales.expected(rows)
    checked_run(forty, web, totals)  # Makes the ledger, and gives `compare` a run to compare with.
    pairs = [(cost_of(EMPTY_FLOW), checked_run(forty, web, totals)) for _ in range(REPEATS)]
    empty = show("An empty flow", [pair[0] for pair in pairs])
    ours = show("40 steps, 20,000 rows", [pair[1] for pair in pairs])
    print(f"  {ours[0] / empty[0]:.2f} times its wall time, {ours[1] / empty[1]:.2f} times its CPU time")
    show("100 steps, 20,000 rows", [checked_run(hundred, web, totals)])


def memory(folder, web):
    for count in (200_000, 2_000_000):
        for name, rows in (("orders", sales.orders(count)), ("customers", iter(sales.customers()))):
            with (folder / f"{name}.csv").open("w", newline="") as file:
                first = next(rows)
                csv.writer(file).writerows([first, first.values()])
                csv.writer(file).writerows(row.values() for row in rows)
        sources = [{"tool": "read_table", "path": f"{name}.csv"} for name in ("orders", "customers")]
        job = write_job(folder, f"rows-{count}", sales.steps(*sources), web)
        show(f"40 steps, {count:,} rows", [checked_run(job, web, sales.expected(sales.orders(count)))])


def kill(folder, web):
    again = sales.killed_at_step_37(folder, web)
    print(f"Killed at step 37: the next run did steps {', '.join(map(str, again))}")


@contextmanager
def scratch():
    """A folder and a web server, with a Prefect server unless PREFECT_API_URL names one."""
    with ExitStack() as stack:
        folder, web = Path(stack.enter_context(TemporaryDirectory())), stack.enter_context(Web())
        url = os.environ.get("PREFECT_API_URL") or stack.enter_context(prefect_server(folder))
        os.environ.update(
            PREFECT_API_URL=url,
            PREFECT_HOME=str(folder / "prefect"),
            PREFECT_DIGEST_HOME=str(folder / "home"),
            DO_NOT_TRACK="1",
        )
        yield folder, web


def main(parts):
    with scratch() as (folder, web):
        for part in (speed, memory, kill):
            if not parts or part.__name__ in parts:
                part(folder, web)


if __name__ == "__main__":
    main(sys.argv[1:])
