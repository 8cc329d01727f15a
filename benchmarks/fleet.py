"""Many jobs due in the same minute: what finishes, what readers get twice or never, and the memory taken.

    python -m benchmarks.fleet pool|up [--jobs 100]

pool: Prefect and the ledger on PostgreSQL, a Chroma server, a storage block on FTP, and two workers with no
folder in common. One is killed with its runs once a third of the jobs have sent, and stays dead.
up: `prefect-digest up` with its defaults, on SQLite.

Every tenth job is a pipeline and the rest are briefs of three articles. Every other job needs approval. A
person is played who approves each form and, asked whether a message arrived, looks.
"""

import argparse
import json
import os
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import sqlalchemy

from benchmarks.measuring import LOG_COLLISIONS, collisions_in
from tests.support.newsroom import Newsroom, slugs_in
from tests.support.pool import Machine, chroma_server, file_server
from tests.support.postgres import postgres
from tests.support.prefect_server import Api, Up, eventually, prefect_server
from tests.support.web import Web

STORIES = ("bridge", "comet", "wheat")
ENDED = ("COMPLETED", "FAILED", "CANCELLED")
PATIENCE_SECONDS = 1800


def write_jobs(newsroom, count):
    newsroom.publish(*STORIES)
    (newsroom.folder / "sales.csv").write_text("region,amount\nnorth,4\nsouth,9\nnorth,3\n")
    query = "select region, sum(amount) as total from sales group by 1"
    steps = [
        {"id": "sales", "tool": "read_table", "with": {"path": "sales.csv"}},
        {"id": "totals", "tool": "sql", "needs": ["sales"], "with": {"query": query}},
    ]
    names = [f"{'sales' if number % 20 in (8, 19) else 'news'}-{number}" for number in range(count)]
    for number, name in enumerate(names):
        keys = {
            "deliver": [newsroom.webhook(name)],
            "approval": "always" if number % 2 else "never",
        }
        file = newsroom.job(name, **keys)
        if name.startswith("sales"):
            file.write_text(json.dumps({"name": name, "kind": "pipeline", "steps": steps, **keys}))
    return names


def start_pool(stack, folder, project):
    """Returns the API, a function that gives commands from a third machine, and the workers."""
    from prefect.filesystems import RemoteFileSystem
    from prefect.settings import PREFECT_API_URL, temporary_settings

    database = stack.enter_context(postgres())
    with sqlalchemy.create_engine(database, isolation_level="AUTOCOMMIT").connect() as connection:
        connection.exec_driver_sql("create database prefect")
    prefects = database.replace("psycopg", "asyncpg").removesuffix("postgres") + "prefect"
    url = stack.enter_context(prefect_server(folder, PREFECT_SERVER_DATABASE_CONNECTION_URL=prefects))
    with temporary_settings({PREFECT_API_URL: url}):
        RemoteFileSystem(**stack.enter_context(file_server(folder / "bucket"))).save("digest")
    shared = {
        "PREFECT_API_URL": url,
        "PREFECT_DIGEST_LEDGER": database,
        "PREFECT_DIGEST_CHROMA_URL": stack.enter_context(chroma_server(folder)),
        "PREFECT_DIGEST_STORAGE": "remote-file-system/digest",
    }
    desk, *workers = (stack.enter_context(Machine(folder / name, shared)) for name in ("desk", "one", "two"))
    deployed = desk.command("deploy", project, "--python", sys.executable)
    assert deployed.code == 0, deployed.err
    for worker in workers:
        worker.work("digest", 2)
    return Api(url), desk.command, workers


def make_due(api, names):
    """Schedule a run of each job for one moment, and hold them back until all are there.

    Prefect's scheduler would do, but the events of a run that it made in the last five minutes come late.
    """
    deployments = []
    while page := api.post("/deployments/filter", offset=len(deployments)):
        deployments += page
    pool = f"/work_pools/{deployments[0]['work_pool_name']}"
    api.patch(pool, is_paused=True)
    state = {"type": "SCHEDULED", "state_details": {"scheduled_time": datetime.now(UTC).isoformat()}}
    for deployment in deployments:
        if deployment["name"] in names:
            api.post(f"/deployments/{deployment['id']}/create_flow_run", state=state)
    api.patch(pool, is_paused=False)
    return datetime.now(UTC)


def watch_memory(process, peak):
    """Shared pages count once, since runs under `up` are forks of one process."""
    while True:
        with suppress(psutil.Error):
            total = sum(each.memory_full_info().pss for each in (process, *process.children(recursive=True)))
            peak["MB"] = max(peak["MB"], total >> 20)
        time.sleep(0.5)


def all_runs(api):
    found = []
    while page := api.post("/flow_runs/filter", offset=len(found), sort="ID_DESC"):
        found += page
    return list({run["id"]: run for run in found}.values())  # A new run shifts the pages.


def play_person(api, newsroom, runs, counts):
    for run in runs:
        if run["state_type"] != "PAUSED" or not api.form(run["id"]):
            continue
        if run["parameters"].get("doubt"):
            arrived = newsroom.messages(run["name"].partition(":")[0])
            api.resume(run["id"], answer="it arrived" if arrived else "send again")
            counts["questions whether it arrived"] += 1
        else:
            counts["sent before approval"] += len(newsroom.messages(run["name"].partition(":")[0]))
            counts["approvals"] += api.resume(run["id"], decision="approve") == "ACCEPT"


def is_at_work(api, machine):
    """Whether one of its runs is in the middle of its flow."""
    running = api.post("/flow_runs/filter", flow_runs={"state": {"type": {"any_": ["RUNNING"]}}})
    own = {str(each.pid) for each in psutil.Process(machine.worker.pid).children(recursive=True)}
    return any((run["infrastructure_pid"] or "").rpartition(":")[2] in own for run in running)


def follow(api, newsroom, names, victim, counts):
    """Until every run has ended. Returns them."""
    started = time.monotonic()
    while time.monotonic() - started < PATIENCE_SECONDS:
        runs = all_runs(api)
        play_person(api, newsroom, runs, counts)
        states = Counter(run["state_name"] for run in runs)
        print(f"{time.monotonic() - started:5.0f} s", dict(states), file=sys.stderr, flush=True)
        if victim and 3 * sum(bool(newsroom.messages(name)) for name in names) >= len(names):
            eventually(partial(is_at_work, api, victim))
            victim.kill()
            victim = None
        if len(runs) >= len(names) and all(run["state_type"] in ENDED for run in runs):
            break
        time.sleep(4)
    return runs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("setup", choices=["pool", "up"])
    parser.add_argument("--jobs", type=int, default=100)
    options = parser.parse_args()
    counts, peak, victim = Counter(), Counter(), None
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        os.environ.update(PREFECT_HOME=str(folder / "prefect"), DO_NOT_TRACK="1", **LOG_COLLISIONS)
        (folder / "project").mkdir()
        newsroom = Newsroom(stack.enter_context(Web()), folder / "project")
        names = write_jobs(newsroom, options.jobs)
        if options.setup == "pool":
            api, command, (victim, _) = start_pool(stack, folder, newsroom.folder)
        else:
            up = stack.enter_context(Up(newsroom.folder, folder / "state"))
            api, command = up.api, up.command
            threading.Thread(
                target=watch_memory, args=(psutil.Process(up.process.pid), peak), daemon=True
            ).start()
        due = make_due(api, names)

        runs = follow(api, newsroom, names, victim, counts)

        seconds = (datetime.now(UTC) - due).total_seconds()
        pending, history = (command(name, "--json").json for name in ("pending", "history"))
        for run in runs:
            if run["state_type"] != "COMPLETED":
                print(run["name"], run["state_name"], run["state"]["message"], file=sys.stderr)
            if crashed := run["parameters"].get("crashed"):
                states = api.http.get("/flow_run_states/", params={"flow_run_id": crashed}).json()
                print([state["message"] for state in states if state["type"] == "CRASHED"], file=sys.stderr)
        if options.setup == "up":
            counts["collisions in Prefect's SQLite"] = collisions_in(up.home)
    received = {name: newsroom.messages(name) for name in names}
    faults = {
        "jobs not delivered": len(names) - sum(entry["status"] == "delivered" for entry in history),
        "left pending": len(pending["drafts"]) + len(pending["deliveries"]),
        "sent twice": sum(len(messages) > 1 for messages in received.values()),
        "lost or incomplete": sum(
            not is_whole(name, "".join(messages)) for name, messages in received.items()
        ),
        "sent before approval": counts.pop("sent before approval", 0),
    }
    figures = {
        "jobs": len(names),
        "seconds": round(seconds),
        **{f"peak {unit}": n for unit, n in peak.items()},
    }
    print(
        json.dumps(figures | faults | counts | {"runs": Counter(run["state_name"] for run in runs)}, indent=2)
    )
    sys.exit(any(faults.values()))


def is_whole(name, text):
    return slugs_in(text) == set(STORIES) if name.startswith("news") else "north" in text and "south" in text


if __name__ == "__main__":
    main()
