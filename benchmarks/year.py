"""A year of daily runs: what one run costs as the job grows old.

    python -m benchmarks.year DATA brief|pipeline [--days 365] [--retention 365d]

The clock of the runs is moved on a day at a time, so that whatever expires does. They are real flow runs on a
real Prefect server. The brief has a stand-in model and reads 20 new pages a day: real headlines over filler.
The pipeline compares 2,000 rows with the day before's, syncs them to a database and reports the totals.

Most days run in this process, for speed. Days that are measured run as the whole command, and each row of
the table is the median of three in a row.
"""

import argparse
import json
import os
import random
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from html import escape
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import time_machine

from benchmarks.measuring import cost_of
from benchmarks.news import rows_of
from tests.support.openai_server import StandInModel
from tests.support.prefect_server import prefect_server
from tests.support.web import Reply, Web
from tests.support.writer import copying

PAGES_A_DAY, ROWS, MEASURED = 20, 2000, 3
COMMAND = """
import sys, time_machine
time_machine.travel(float(sys.argv.pop(1))).start()
from prefect_digest.cli import main
main()
"""


def answer(body):
    """Asked about doubtful pairs of stories, it keeps them apart."""
    asked = json.dumps(body["response_format"])
    return {"rulings": ["different"] * 4} if "rulings" in asked else copying(body)


class Brief:
    def __init__(self, data, web, folder):
        self.web, self.entries = web, []
        self.headlines = list(dict.fromkeys(row["title"] for row in rows_of(data, "stories-headlines")))
        random.Random(0).shuffle(self.headlines)
        self.model = StandInModel(web)
        self.model.answers = [answer]
        os.environ.update(self.model.environment)
        feed = web.add("/feed.xml", lambda _: Reply(self.feed(), headers={"Content-Type": "text/xml"}))
        self.keys = {"sources": [{"type": "feed", "url": feed}], "model": "openai:stand-in"}

    def feed(self):
        entries = "".join(self.entries[-3 * PAGES_A_DAY :])
        return f'<rss version="2.0"><channel><title>The Daily Test</title>{entries}</channel></rss>'

    def dawn(self, day, now):
        self.model.requests.clear()
        for number in range(day * PAGES_A_DAY, (day + 1) * PAGES_A_DAY):
            title, chance = escape(self.headlines[number % len(self.headlines)]), random.Random(number)
            words = title.split()
            filler = (
                f"Report {chance.randrange(10**6)} says {' '.join(chance.sample(words, len(words)))}"
                for _ in range(20)
            )
            body = "".join(f"<p>{sentence}.</p>" for sentence in (title, *filler))
            url = self.web.add(f"/articles/{number}", f"<html><body><article>{body}</article></body></html>")
            date = format_datetime(now - timedelta(hours=1))
            self.entries.append(
                f"<item><title>{title}</title><link>{url}</link><pubDate>{date}</pubDate></item>"
            )


class Pipeline:
    def __init__(self, data, web, folder):
        self.file = folder / "orders.csv"
        with closing(sqlite3.connect(folder / "shop.db")) as shop:
            shop.execute("create table orders (id integer primary key, region text, amount integer)")
        sync = {"url": f"sqlite:///{folder}/shop.db", "target": "orders", "key": "id"}
        query = "select region, sum(amount) as total from orders group by 1"
        steps = [
            {"id": "orders", "tool": "read_table", "with": {"path": "orders.csv"}},
            {"id": "changes", "tool": "compare", "needs": ["orders"], "with": {"key": "id"}},
            {"id": "sync", "tool": "upsert", "needs": ["orders"], "with": sync},
            {"id": "totals", "tool": "sql", "needs": ["orders"], "with": {"query": query}},
        ]
        self.keys = {"kind": "pipeline", "steps": steps}

    def dawn(self, day, now):
        rows = (f"{id},region {id % 7},{(day + id) // 10}\n" for id in range(ROWS))
        self.file.write_text("id,region,amount\n" + "".join(rows))


def kilobytes(folder):
    """The ledger counts by the pages that it uses: its log comes and goes, and free pages are used again."""
    with closing(sqlite3.connect(folder / "ledger.db")) as ledger:
        pages, free, size = (
            ledger.execute(f"pragma {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("ledger.db"))
    return ((pages - free) * size + sum(path.stat().st_size for path in files)) / 1000


def run_here(file, now):
    from prefect_digest.flows.launching import run_here
    from prefect_digest.jobs.loading import load_job

    with time_machine.travel(now):
        return run_here(load_job(file), {"file": str(file)}).to_json()


def live(life, file, home, web, days):
    start = datetime.now(UTC) - timedelta(days=days + 1)
    ends = sorted({*range(days, 30, -max(days // 4, MEASURED)), min(days, 15)})
    print("| Day | Seconds | CPU s | Peak MB | Tokens | Stories | Disk, MB | Disk a day since, kB |")
    print("|--:|--:|--:|--:|--:|--:|--:|--:|")
    samples, since = [], (0, 0)
    for day in range(1, days + 1):
        now = start + timedelta(days=day)
        web.requests.clear()
        life.dawn(day, now)
        if any(end - MEASURED < day <= end for end in ends):
            cost = cost_of([sys.executable, "-c", COMMAND, str(now.timestamp()), "run", file, "--json"])
            result = json.loads(cost.output)
            tokens = result["usage"]["input_tokens"] + result["usage"]["output_tokens"]
            samples.append((*cost[:3], tokens, len(result["stories"])))
        else:
            result = run_here(file, now)
        assert result["status"] == "delivered" and not result["failures"], (day, result)
        assert len(web.hits("/hook")) == 1
        if day in ends:
            seconds, cpu, *rest = map(median, zip(*samples[-MEASURED:], strict=True))
            size = kilobytes(home)
            growth = (size - since[1]) / (day - since[0])
            cells = [f"{seconds:.1f}", f"{cpu:.1f}", *(f"{n:,.0f}" for n in rest), f"{size / 1000:.1f}"]
            print(f"| {day} | {' | '.join(cells)} | {growth:,.0f} |", flush=True)
            since = day, size


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("kind", choices=["brief", "pipeline"])
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--retention", default="365d")
    parser.add_argument("--home", type=Path, help="a state folder to leave behind, to look into")
    options = parser.parse_args()
    with TemporaryDirectory() as name, prefect_server(folder := Path(name)) as url, Web() as web:
        home = options.home or folder / "state"
        os.environ.update(
            PREFECT_HOME=name,
            PREFECT_API_URL=url,
            PREFECT_DIGEST_HOME=str(home),
            PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="CRITICAL",
            DO_NOT_TRACK="1",
        )
        life = {"brief": Brief, "pipeline": Pipeline}[options.kind](options.data, web, folder)
        common = {
            "name": "daily",
            "approval": "never",
            "deliver": [{"type": "webhook", "url": web.add("/hook", "ok")}],
            "memory": {"retention": options.retention},
        }
        (file := folder / "daily.yaml").write_text(json.dumps(common | life.keys))
        live(life, file, home, web, options.days)

        from prefect_digest.server import drain

        drain()


if __name__ == "__main__":
    main()
