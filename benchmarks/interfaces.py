"""The time of each command, and of each source, tool and channel through each interface, at two sizes.

    python -m benchmarks.interfaces DATA commands|sources|tools|channels [--only NAME ...] [--articles 20]

The articles are news excerpts that no speed work was tuned on. Every server is on loopback and answers at
once. A Prefect server runs, and the model is a stand-in. Each measured run starts with empty caches.
The command line is timed as a whole process, Python as a call in a process that has made one before, and a
deployment under `up` from its pickup to its end.
"""

import argparse
import json
import os
import sqlite3
import time
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import prefect_digest
from benchmarks import toolbox
from benchmarks.measuring import EMPTY_FLOW, LOG_COLLISIONS, collisions_in, cost_of, show
from benchmarks.news import rows_of
from benchmarks.peer import pickups, seconds_between
from benchmarks.supplies import Supply
from tests.support.chat import SERVICES
from tests.support.mail import MailServer
from tests.support.openai_server import StandInModel
from tests.support.prefect_server import COMMAND, Up, prefect_server, start, wait_for
from tests.support.web import Web

INTERFACES = ("command", "python", "deployment")


class Site:
    """A folder of jobs, of which each has a copy for each interface, and one state folder."""

    def __init__(self, stack, folder, api_url):
        self.stack, self.folder, self.api_url = stack, folder, api_url
        self.home = folder / "home"
        os.environ["PREFECT_DIGEST_HOME"] = str(self.home)

    def supply(self, name, rows):
        return Supply(self.stack.enter_context(Web()), self.folder / "data" / name, rows)

    def write(self, name, **keys):
        file = self.folder / f"{name}.yaml"
        file.write_text(json.dumps({"name": name, "trusted_hosts": ["127.0.0.1"], **keys}))
        return file

    def serve(self):
        self.up = self.stack.enter_context(Up(self.folder, self.home, self.api_url))

    def run(self, name, interface, kind="brief"):
        """Its seconds and its id. A run that does not end well stops the benchmark."""
        with closing(sqlite3.connect(self.home / "ledger.db")) as ledger, ledger:
            ledger.execute("delete from fetch_cache")
        file = str(self.folder / f"{name}.yaml")
        if interface == "deployment":
            run_id = self.up.api.start(name)
            state = self.up.api.settled(run_id)
            assert state["name"] in ("Delivered", "NothingNew"), state
            taken, _, states = pickups(self.up.api, run_id)
            return seconds_between(taken[0], states[-1][0]), run_id
        if interface == "python":
            flow = getattr(prefect_digest, kind)
            started = time.perf_counter()
            result = flow(file).to_json()
            seconds = time.perf_counter() - started
        else:
            cost = cost_of([*COMMAND, "run", file, "--json"])
            seconds, result = cost.seconds, json.loads(cost.output)
        assert result["status"] in ("delivered", "nothing_new") and not result["failures"], result
        return seconds, result["run_id"]

    def warm_python(self, rows):
        self.write("warm-up", sources=self.supply("warm-up", rows).feed())
        self.run("warm-up", "python")


def events_of(run_id):
    from prefect_digest.ledger import open_ledger
    from prefect_digest.running.history import timeline_of

    return timeline_of(open_ledger(), run_id)[1]


def print_row(label, cells):
    print(f"{label:24}" + "".join(f"{cell:>22}" for cell in cells), flush=True)


def time_sources(site, sizes, only):
    cases = []
    for type in only or Supply.TYPES:
        for rows in sizes:
            supply = site.supply(name := f"{type}-{len(rows)}", rows)
            sources = getattr(supply, type)()
            for interface in INTERFACES:
                site.write(f"{name}-{interface}", sources=sources)
            cases.append((name, supply))
    site.serve()
    site.warm_python(sizes[1][-len(sizes[0]) :])
    print_row("Source and articles", [*INTERFACES, "read"])
    for name, supply in cases:
        if name.startswith("watch"):  # Its first run only records the page.
            for interface in INTERFACES:
                site.run(f"{name}-{interface}", interface)
            supply.has_changed = True
        runs = [site.run(f"{name}-{interface}", interface) for interface in INTERFACES]
        read = next(event.outcome for event in events_of(runs[0][1]) if event.name == "read")
        print_row(name, [*(f"{seconds:.1f} s" for seconds, _ in runs), read])


def time_tools(site, sizes, only):
    """Tables have a thousand rows for each article. A write's time leaves out its plan."""
    model = StandInModel(site.stack.enter_context(Web()))
    os.environ.update(model.environment)
    cases = []
    for rows in sizes:
        for kind, keys in toolbox.jobs(site.supply(str(len(rows)), rows), model).items():
            for interface in (*INTERFACES, "warm-up"):
                site.write(f"{kind}-{len(rows)}-{interface}", kind=kind, **keys)
            cases.append((kind, f"{kind}-{len(rows)}"))
    site.serve()
    for kind, name in cases[:2]:
        site.run(f"{name}-warm-up", "python", kind)
    for kind, name in cases:
        print_row(name, INTERFACES)
        runs = [site.run(f"{name}-{interface}", interface, kind) for interface in INTERFACES]
        calls = ([each for each in events_of(run_id) if each.kind == "tool"] for _, run_id in runs)
        for same in zip(*calls, strict=True):
            assert not any(each.outcome.startswith("failed") for each in same), same
            if (tool := same[0].name.split()[-1].strip("()")) in only or not only:
                print_row(f"  {tool}", [f"{each.seconds:.2f} s" for each in same])
        print_row("  the whole run", [f"{seconds:.1f} s" for seconds, _ in runs])


def _channels(site, only):
    """New stand-ins, whose rate limits no earlier run has used."""
    web = site.stack.enter_context(Web())
    channels = [service(web).channel() for service in SERVICES] + [
        site.stack.enter_context(MailServer()).channel(),
        {"type": "webhook", "url": web.add("/hook", "")},
        {"type": "apprise", "url": web.add("/apprise", "").replace("http", "json", 1)},
    ]
    return [channel for channel in channels if not only or channel["type"] in only]


def time_channels(site, sizes, only):
    """One report goes to every channel, with all its stories written up. A channel's time is its sends'."""
    for rows in sizes:
        sources = site.supply(str(len(rows)), rows).feed()
        for interface in INTERFACES:
            keys = {"deliver": _channels(site, only), "approval": "never", "max_stories": len(rows) // 2}
            site.write(f"send-{len(rows)}-{interface}", sources=sources, **keys)
    site.serve()
    site.warm_python(sizes[1][-len(sizes[0]) :])
    for rows in sizes:
        print_row(f"{len(rows)} articles", INTERFACES)
        runs = [site.run(f"send-{len(rows)}-{interface}", interface) for interface in INTERFACES]
        timelines = [events_of(run_id) for _, run_id in runs]

        def channel_of(event):
            return event.name.split()[0].rstrip(",") if event.kind == "send" else None

        for channel in sorted(set(filter(None, map(channel_of, timelines[0])))):
            sends = [[each.seconds for each in events if channel_of(each) == channel] for events in timelines]
            print_row(f"  {channel}", [f"{sum(each):.2f} s in {len(each)}" for each in sends])
        notifying = (next(each for each in events if each.name == "notify") for events in timelines)
        print_row("  all, with their pauses", [f"{event.seconds:.1f} s" for event in notifying])
        print_row("  the whole run", [f"{seconds:.1f} s" for seconds, _ in runs])


def time_commands(site, sizes, only):
    """In the order of a job's life. All are run, since each needs what the others leave."""

    def timed(*words):
        cost = cost_of([*COMMAND, *map(str, words)])
        assert cost.status == 0, f"{words} ended with {cost.status}: {cost.output}"
        label = " ".join(words[:2]) if words[0] == "memory" else words[0]
        if not only or words[0] in only:
            show(f"  {label}", [cost])
        return cost.output

    def draft(file):
        return wait_for(start("run", file, "--json")).json["report"]["id"]

    for rows in sizes:
        print(f"{len(rows)} articles")
        name, supply = f"job-{len(rows)}", site.supply(str(len(rows)), rows)
        os.environ["PREFECT_DIGEST_HOME"] = str(supply.place / "home")
        (feed,) = supply.feed()
        hook = {"type": "webhook", "url": supply.web.add("/hook", None)}  # It hangs up, for `resolve`.
        file = site.write(name, sources=[feed], deliver=[hook])
        timed("--help")
        timed("schema")
        timed("init", supply.place / "starter")
        timed("read", feed)
        timed("doctor", file)
        report = json.loads(timed("run", file, "--json"))["report"]["id"]
        timed("pending")
        timed("reject", report, "--later")
        wait_for(start("approve", report := draft(file)))
        supply.web.add("/hook", "")
        timed("resolve", report, "--send-again")
        timed("history", name)
        timed("trace", report)
        exported = supply.place / "memory.jsonl"
        for words in (
            ("rebuild", name),
            ("search", name, rows[0]["title"]),
            ("feedback", name, "less", "football"),
            ("prefer", name, "style", "brief"),
            ("stats", name),
            ("export", name, exported),
            ("forget", name, "--yes"),
        ):
            timed("memory", *words)
        with closing(sqlite3.connect(supply.place / "home/ledger.db")) as ledger, ledger:
            ledger.execute("delete from fetch_cache")
        timed("preview", file)
        timed("approve", draft(file))
        timed("memory", "import", name, exported)
        timed("backup", supply.place / "backup.zip")
        timed("restore", supply.place / "backup.zip", "--replace")
        project = supply.place / "project"
        project.mkdir()
        timed("move", name, file.rename(project / file.name))
        timed("deploy", project, "--pool", name)
        model = StandInModel(supply.web)
        model.answers = ["You have one job."]
        os.environ.update(model.environment)
        timed("ask", "--dir", project, "--model", "openai:stand-in", "Which jobs do I have?")
        timed("start-afresh", name)
        started = time.perf_counter()
        with Up(project, supply.place / "home", site.api_url):
            print(f"{'  up, until it serves':32} {time.perf_counter() - started:6.1f} s")


def main():
    parts = {
        "commands": time_commands,
        "sources": time_sources,
        "tools": time_tools,
        "channels": time_channels,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("part", choices=parts)
    parser.add_argument("--only", nargs="+", default=[])
    parser.add_argument("--articles", type=int, default=20)
    options = parser.parse_args()
    rows = rows_of(options.data, "stories-excerpts")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        api_url = stack.enter_context(prefect_server(folder, **LOG_COLLISIONS))
        os.environ.update(
            PREFECT_HOME=str(folder),
            PREFECT_API_URL=api_url,
            PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="CRITICAL",
            DO_NOT_TRACK="1",
        )
        show("An empty Prefect flow", [cost_of(EMPTY_FLOW) for _ in range(3)])
        sizes = [rows[: options.articles], rows[: 10 * options.articles]]
        parts[options.part](Site(stack, folder, api_url), sizes, options.only)
        print(f"Collisions in Prefect's SQLite: {collisions_in(folder)}; a run that meets one waits 2 s")


if __name__ == "__main__":
    main()
