import os
import subprocess
import sys
import time
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from queue import SimpleQueue

import psutil
import pytest
from pydantic import ValidationError

from prefect_digest import Context, ToolError, tool
from prefect_digest.secrets import conceal
from prefect_digest.tools import calling, isolation
from prefect_digest.tools.errors import CutOff, TimedOut
from prefect_digest.tools.tool import find_tool
from tests.support.tools import Bench


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def test_a_function_reads_its_inputs_and_its_rows_become_a_table(bench):
    @tool(risk="read")
    def scaled(context: Context, by: int = 2):
        return ({"name": row["name"], "size": row["size"] * by} for row in context.rows())

    output = bench.run("scaled", {"By": "3"}, inputs={"sizes": [{"name": "007", "size": 2}]})
    assert (output.summary, bench.rows(output.table)) == ("1 row", [{"name": "007", "size": 6}])
    with pytest.raises(ValidationError, match="did you mean 'by'"):
        bench.run("scaled", {"byy": 3})


@pytest.mark.parametrize(
    ("returned", "values"),
    [(None, {}), (7, {"value": 7}), ("fine", {"value": "fine"}), ({"open": 3, "ids": [1]}, {"open": 3})],
)
def test_other_results_become_values(bench, returned, values):
    @tool(risk="read")
    async def answer():
        return returned

    assert bench.run("answer").values == values


def test_a_dataclass_gives_named_values_and_several_give_rows(bench):
    @dataclass
    class Ticket:
        id: int
        state: str

    @tool(risk="read", stops_itself=True)
    def tickets(many: bool):
        return [Ticket(7, "open")] if many else Ticket(7, "open")

    assert bench.run("tickets", {"many": False}).values == {"id": 7, "state": "open"}
    assert bench.rows(bench.run("tickets", {"many": True}).table) == [{"id": 7, "state": "open"}]


def test_a_tool_that_declares_no_risk_waits_at_the_gate():
    assert tool(lambda: None).is_gated
    with pytest.raises(ValueError, match="did you mean 'shared_write'"):
        tool(risk="shared")
    with pytest.raises(ValueError, match="did you mean 'send_message'"):
        find_tool("send_mesage")


def test_a_timeout_ends_the_function_and_what_it_started(bench, tmp_path):
    @tool(risk="read")
    def stuck(note: Path, seconds: int):
        note.write_text(f"{os.getpid()} {subprocess.Popen(['sleep', str(seconds)]).pid}")
        time.sleep(seconds)

    note = tmp_path / "ids"
    bench.run("stuck", {"note": note, "seconds": 0})
    with pytest.raises(TimedOut, match="timed out after 1s"):
        bench.run("stuck", {"note": note, "seconds": 600}, timeout=timedelta(seconds=1))
    started = [psutil.Process(int(id)) for id in note.read_text().split() if psutil.pid_exists(int(id))]
    _, alive = psutil.wait_procs(started, timeout=1)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_errors_are_named_and_hold_no_secret(bench):
    conceal("hunter2-hunter2")

    @tool(risk="read")
    def failing(how: str):
        if how == "exit":
            os._exit(3)
        raise ToolError("no such shop") if how == "final" else KeyError("hunter2-hunter2")

    with pytest.raises(ToolError, match=r"^KeyError: '\*+'$") as passing:
        bench.run("failing", {"how": "bug"})
    with pytest.raises(ToolError, match=r"^no such shop$") as final:
        bench.run("failing", {"how": "final"})
    assert (passing.value.may_pass, final.value.may_pass) == (True, False)
    with pytest.raises(CutOff, match="ended with status 3"):
        bench.run("failing", {"how": "exit"})


def test_a_plugins_tool_keeps_globals_that_cannot_be_pickled(tmp_path):
    from prefect_digest.jobs.plugins import import_plugin

    (tmp_path / "mine.py").write_text(
        "import threading\nfrom prefect_digest import tool\nlock = threading.Lock()\n"
        "@tool(risk='read')\ndef locked():\n    return lock.locked()\n"
    )
    import_plugin("mine.py", tmp_path)
    assert Bench(tmp_path, plugins=["mine.py"]).run("locked").values == {"value": False}


def test_a_process_that_was_started_ahead_takes_the_first_call(bench, monkeypatch):
    monkeypatch.setattr(isolation, "_idle", SimpleQueue())

    @tool(risk="read")
    def imported():
        return "prefect_digest.tools.news" in sys.modules

    calling.get_ready(bench.job, [find_tool("sql")])
    assert isolation._idle.empty()
    calling.get_ready(bench.job, [find_tool("brief"), imported])
    assert bench.run("imported", {}).values == {"value": True}
    isolation._idle.get().stop()
