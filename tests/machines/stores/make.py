"""Make a small store with the prefect-digest that is imported, for later versions to open.

    python -m tests.machines.stores.make [--briefs-only]

Run it before each release that adds a migration, and keep the earlier stores. It writes format-NNNN.zip
beside itself: a project of the sample's texts, and its state folder, where a draft of each kind of job waits.
"""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from tests.support.prefect_server import prefect_server, start, wait_for
from tests.support.web import Web

# The ledger holds absolute paths, so they are the same whoever makes it.
ROOT = Path("/tmp/prefect-digest-store")
FLOWS = ROOT / "project" / "flows"
DELIVER = [{"type": "webhook", "url": "${REPORT_HOOK}"}]
LASTING = {"expires": "36500d", "deliver": DELIVER}


def command(*arguments):
    finished = wait_for(start(*arguments))
    assert finished.code == 0, finished.err


def run(name, **keys):
    (file := FLOWS / f"{name}.yaml").write_text(json.dumps({"name": name, **keys}))
    command("run", file)


def briefs():
    """Each has told its first day. One has told the second, and the other's draft of it waits."""
    command("init", FLOWS.parent)
    (FLOWS / "sample.yaml").unlink()
    sources = [{"type": "feed", "url": f"newsroom/{feed.name}"} for feed in sorted(FLOWS.glob("newsroom/*"))]
    run("told", sources=sources)
    run("waiting", sources=sources, approval="never", **LASTING)
    command("memory", "prefer", "told", "style", "short bullets")
    command("init", FLOWS.parent, "--next-day")
    run("told", sources=sources)
    del os.environ["REPORT_HOOK"]  # A draft is bound to the address that it knows.
    run("waiting", sources=sources, **LASTING)


def pipeline():
    query = "select * from (values ('north', 4), ('south', 9)) as counted(berth, ships)"
    steps = [
        {"id": "berths", "tool": "sql", "with": {"query": query}},
        {
            "id": "total",
            "tool": "sql",
            "needs": ["berths"],
            "with": {"query": "select sum(ships) * 100 as tonnes from berths"},
            "approval": "always",
        },
    ]
    run("harbour", kind="pipeline", steps=steps, expires="36500d")


def agent(web):
    from tests.support.openai_server import StandInModel, call

    model = StandInModel(web)
    model.answers = [call("now"), call("send_message", text="The ferry is back.", reason="Readers asked.")]
    os.environ.update(model.environment)
    keys = {
        "goal": "Tell readers of the ferry.",
        "model": "openai:stand-in",
        "tools": ["now", "send_message"],
    }
    run("ferry", kind="agent", **keys, **LASTING)


def pack():
    with closing(sqlite3.connect(ROOT / "state" / "ledger.db")) as ledger:
        (version,) = ledger.execute("select version_num from digest_version").fetchone()
        ledger.execute("vacuum")
    kept = ("project/flows/**/*", "state/ledger.db", "state/reports/**/*", "state/outputs/**/*")
    with ZipFile(Path(__file__).with_name(f"format-{version}.zip"), "w", ZIP_DEFLATED) as archive:
        archive.comment = datetime.now(UTC).isoformat().encode()
        for path in sorted(path for pattern in kept for path in ROOT.glob(pattern) if path.is_file()):
            archive.write(path, path.relative_to(ROOT))


def main():
    ROOT.mkdir()
    try:
        with prefect_server(ROOT) as url, Web() as web:
            os.environ.update(
                PREFECT_HOME=str(ROOT),
                PREFECT_API_URL=url,
                PREFECT_DIGEST_HOME=str(ROOT / "state"),
                REPORT_HOOK=web.add("/hook", "ok"),
            )
            briefs()
            if "--briefs-only" not in sys.argv:
                pipeline()
                agent(web)
        pack()
    finally:
        shutil.rmtree(ROOT)


if __name__ == "__main__":
    main()
