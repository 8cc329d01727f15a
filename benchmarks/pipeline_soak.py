"""Rounds of the 40-step pipeline, unattended, while one outside read in ten fails or is slow.

Usage: python -m benchmarks.pipeline_soak [ROUNDS]

Each report and exported file is checked against totals that are worked out in plain Python.
"""

import csv
import json
import random
import sys
import time
from collections import Counter

from benchmarks.pipeline import scratch, write_job
from prefect_digest.cli.common import quieten_prefect
from tests.support import sales
from tests.support.web import Reply

PAGE = 2500
FAULTS = ["error 500", "busy 503", "hung up", "cut short", "slow", "no answer"]
REQUEST_SECONDS = 10


class Shop:
    def __init__(self, web):
        self.web, self.rows, self.reads = web, [], Counter()
        self.chance = random.Random(1)

    def source(self, name, page):
        def answer(request):
            fault = self.chance.choice(FAULTS) if self.chance.random() < 0.1 else "good"
            self.reads[fault] += 1
            body = json.dumps(page(request))
            time.sleep({"slow": 2, "no answer": REQUEST_SECONDS + 2}.get(fault, 0))
            return {
                "error 500": Reply("oops", 500),
                "busy 503": Reply("later", 503, {"Retry-After": "1"}),
                "hung up": None,
                "no answer": None,
                "cut short": Reply(body[: len(body) // 2], headers={"Content-Length": len(body)}),
            }.get(fault, Reply(body, headers={"Content-Type": "application/json"}))

        url = self.web.add(f"/{name}", answer)
        return {"tool": "fetch_json", "url": url, "request_timeout": f"{REQUEST_SECONDS}s"}

    def orders(self, request):
        start = int(request.query.get("start", 0))
        further = self.web.url(f"/orders?start={start + PAGE}") if self.rows[start + PAGE :] else None
        return {"orders": self.rows[start : start + PAGE], "next": further}


def wrong_with(markdown, export, rows, totals, before):
    """The first thing that differs from the independent computation."""
    with export.open(encoding="utf-8-sig") as file:
        exported = [int(row["net"]) for row in csv.DictReader(file)]
    plain, aside = markdown.replace(",", ""), sum(row["quantity"] < 1 for row in rows)
    checks = {
        "totals": sales.reported(markdown) == totals,
        "export": (len(exported), sum(exported)) == tuple(map(sum, zip(*totals.values(), strict=True))),
        "rows set aside": f"of {aside} rows" in plain or plain.count("| -1 |") >= aside,
        "comparison": all(
            f"| {net} | {before[name][1]} |" in plain for name, (_, net) in totals.items() if before
        ),
    }
    return next((name for name, holds in checks.items() if not holds), None)


def main(rounds):
    with scratch() as (folder, web):
        quieten_prefect()
        from prefect_digest.flows.launching import run_here
        from prefect_digest.jobs.loading import load_job
        from prefect_digest.server import drain

        shop, tally, before, sizes = Shop(web), Counter(), None, []
        sources = shop.source("orders", shop.orders), shop.source("customers", lambda _: sales.customers())
        job = write_job(folder, "soak", sales.steps(*sources), web)
        for number in range(1, rounds + 1):
            shop.rows = list(sales.orders(random.Random(number).randint(5000, 20_000), number))
            web.requests.clear()
            result = run_here(load_job(job), {"file": str(job)})
            sent, totals = [each.json["markdown"] for each in web.hits("/hook")], sales.expected(shop.rows)
            if result.status != "delivered" or len(sent) != 1:
                outcome = f"{result.status} with {len(sent)} messages: {result.summary_with_failures()}"
            else:
                wrong = wrong_with(sent[0], folder / "out/orders.csv", shop.rows, totals, before)
                outcome, before = f"wrong {wrong}" if wrong else "right, and sent once", totals
            tally[outcome] += 1
            sizes.append(sum(path.stat().st_size for path in (folder / "home/outputs").rglob("*")) / 2**20)
            print(f"Round {number}: {len(shop.rows):,} rows, {outcome}", file=sys.stderr, flush=True)
        drain()
    print("Rounds:", dict(tally))
    print("Outside reads:", dict(shop.reads))
    half = rounds // 2 or 1
    print(f"Outputs at most: {max(sizes[:half]):.0f} MB in the first half, then {max(sizes[-half:]):.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
