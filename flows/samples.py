"""Sample data for the ready pipelines, kept in sample-data/ beside this file.

A job that reads your own systems needs neither this file nor its `sample` step.
"""

import csv
import json
import os
import random
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

from prefect_digest import Context, tool

REGIONS = {"North": 60, "South": 45, "East": 30, "West": 20}
PAGE = 40
# For `doctor`. A run puts its own server's address here.
os.environ.setdefault("SAMPLE_SHOP_API", "http://127.0.0.1")

# They touch nothing but their own folder, so they count as reads, and a preview has data too.
sample = tool(risk="read", stops_itself=True)


def folder_of(context: Context) -> Path:
    folder = context.job.folder / "sample-data"
    folder.mkdir(exist_ok=True)
    return folder


def orders_on(day: date) -> list[tuple[int, str, str, float]]:
    chance = random.Random(day.toordinal())
    regions = [
        name for name, usual in REGIONS.items() for _ in range(round(usual * chance.uniform(0.8, 1.2)))
    ]
    return [
        (day.toordinal() * 1000 + number, str(day), region, round(chance.uniform(8, 140), 2))
        for number, region in enumerate(regions)
    ]


class Refunds(BaseHTTPRequestHandler):
    """GET /refunds?since=DAY&until=DAY, in pages."""

    def do_GET(self) -> None:
        asked = dict(parse_qsl(urlsplit(self.path).query))
        since, until = date.fromisoformat(asked["since"]), date.fromisoformat(asked["until"])
        days = (since + timedelta(days=number) for number in range((until - since).days + 1))
        refunds = [
            {"order_id": id, "amount": paid} for day in days for id, _, _, paid in orders_on(day)[::23]
        ]
        start = int(asked.get("start", 0))
        further = f"http://{self.headers['Host']}/refunds?since={since}&until={until}&start={start + PAGE}"
        page = {
            "refunds": refunds[start : start + PAGE],
            "next": further if refunds[start + PAGE :] else None,
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(page).encode())

    def log_message(self, *_: object) -> None:
        pass


@sample
def sample_shop(context: Context) -> str:
    """Two weeks of orders in SQLite, and an API of refunds on loopback for as long as the run lasts."""
    today = context.now.astimezone(context.job.zone).date()
    orders = [order for back in range(1, 15) for order in orders_on(today - timedelta(days=back))]
    with closing(sqlite3.connect(folder_of(context) / "shop.db")) as database, database:
        database.execute(
            "create table if not exists orders (id integer primary key, day date, region text, amount real)"
        )
        database.executemany("insert or ignore into orders values (?, ?, ?, ?)", orders)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Refunds)
    Thread(target=server.serve_forever, daemon=True).start()
    os.environ["SAMPLE_SHOP_API"] = f"http://127.0.0.1:{server.server_port}"
    return f"{len(orders):,} sample orders"


@sample
def sample_users(context: Context) -> str:
    """A staff list with three bad rows, and an app's database that is behind it. You may edit both."""
    folder = folder_of(context)
    staff = [
        (f"{number:04}", f"user{number}@example.org", "sales" if number % 3 else "support")
        for number in range(1, 21)
    ]
    if not (folder / "staff.csv").exists():
        bad = [
            ("0021", "user21 at example.org", "sales"),
            ("0022", "", "sales"),
            ("0023", "user23@example.org", "slaes"),
        ]
        with (folder / "staff.csv").open("w", newline="") as file:
            listed = [(*row, "left" if row[0] in ("0004", "0009") else "active") for row in staff + bad]
            csv.writer(file).writerows([("id", "email", "team", "status"), *listed])
    if not (folder / "app.db").exists():
        with closing(sqlite3.connect(folder / "app.db")) as database, database:
            database.execute("create table users (id text primary key, email text not null, team text)")
            database.executemany("insert into users values (?, ?, 'sales')", [row[:2] for row in staff[:15]])
    return "a sample staff list and database"


@sample
def sample_log(context: Context) -> str:
    """Twenty more lines of a service's log. The first two runs of every five find errors."""
    log = folder_of(context) / "service.log"
    written = log.read_text().count("\n") if log.exists() else 0
    is_failing, stamp = written // 20 % 5 < 2, f"{context.now:%Y-%m-%dT%H:%M:%SZ}"
    with log.open("a" if written < 2000 else "w") as file:
        for number in range(20):
            is_error = is_failing and number % 4 == 0
            said = (
                "ERROR checkout: payment gateway timed out" if is_error else "INFO checkout: order accepted"
            )
            file.write(f"{stamp} {said}\n")
    return "20 sample lines"
