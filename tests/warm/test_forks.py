import json
import logging
import os
import signal
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path
from queue import SimpleQueue

import psutil
import pytest

from prefect_digest import tool
from prefect_digest.tools import isolation
from prefect_digest.tools.errors import TimedOut
from prefect_digest.warm import stand_in
from prefect_digest.warm.forking import warm_process
from tests.support.prefect_server import eventually
from tests.support.tools import Bench

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a warm process")

PROBE = """
import json, logging, os, signal, sys, time, numpy
signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
facts = {"pid": os.getpid(), "warm": "prefect" in sys.modules, "word": os.environ["WORD"], "in": os.getcwd()}
facts["level"] = logging.getLogger("prefect.flow_runs").getEffectiveLevel()
facts["chance"] = numpy.random.random()
print(json.dumps(facts), flush=True)
order = sys.stdin.readline().strip()
if order == "fail":
    raise ValueError("no good")
time.sleep(600 if order == "wait" else 0)
"""


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probe")
    (folder / "probe.py").write_text(PROBE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", f"{folder}/")  # As a shell completes it, and not as `sys.path` has it.
        with warm_process(["brief"]) as until_warm:
            until_warm()

            def start(order, **environment):
                pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
                environment = os.environ | {"WORD": order} | environment
                process = subprocess.Popen(
                    stand_in.command("probe"), env=environment, cwd="/", text=True, **pipes
                )
                process.stdin.write(f"{order}\n")
                process.stdin.flush()
                return process, json.loads(process.stdout.readline())

            yield start


def test_a_fork_has_the_stand_ins_streams_folder_environment_and_status(probe):
    (good, facts), (bad, _) = probe("end"), probe("fail")
    assert (facts["warm"], facts["word"], facts["in"]) == (True, "end", "/")
    assert (good.communicate()[1], good.returncode) == ("", 0)
    assert "ValueError: no good" in bad.communicate()[1]
    assert bad.returncode == 1


def test_a_fork_logs_as_its_own_environment_says_and_draws_its_own_random_numbers(probe):
    choices = (
        {},
        {"PREFECT_LOGGING_LEVEL": "ERROR"},
        {"PREFECT_LOGGING_LOGGERS_PREFECT_FLOW_RUNS_LEVEL": "DEBUG"},
    )
    processes, facts = zip(*(probe("end", **each) for each in choices), strict=True)
    for process in processes:
        process.communicate()
    assert [each["level"] for each in facts] == [logging.INFO, logging.ERROR, logging.DEBUG]
    assert len({each["chance"] for each in facts}) == len(choices)


def test_a_tool_runs_in_a_fork_whose_timeout_ends_what_it_started_and_nothing_else(
    probe, tmp_path, monkeypatch
):
    monkeypatch.setattr(isolation, "_idle", SimpleQueue())

    @tool(risk="read")
    def sleeper(note: Path, seconds: int):
        print("This is no answer.")
        note.write_text(str(subprocess.Popen(["sleep", str(seconds)]).pid))
        time.sleep(seconds)
        return "prefect" in sys.modules

    bench, note = Bench(tmp_path), tmp_path / "id"
    assert bench.run("sleeper", {"note": note, "seconds": 0}).values == {"value": True}
    with pytest.raises(TimedOut):
        bench.run("sleeper", {"note": note, "seconds": 600}, timeout=timedelta(seconds=2))
    eventually(lambda: has_ended(int(note.read_text())))
    process, facts = probe("end")
    process.communicate()
    assert facts["warm"]


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_signals_and_kills_pass_both_ways(probe):
    (asked, _), (killed, its_fork), (bereft, other_fork) = (probe("wait") for _ in range(3))
    asked.terminate()
    killed.kill()
    os.kill(other_fork["pid"], signal.SIGKILL)
    for process in (asked, killed, bereft):
        process.communicate(timeout=60)
    assert (asked.returncode, bereft.returncode) == (7, -signal.SIGKILL)
    eventually(lambda: not psutil.pid_exists(its_fork["pid"]))


@pytest.mark.parametrize("change", ["no warm process", "another search path"])
def test_without_a_fitting_warm_process_the_module_starts_as_usual(probe, tmp_path, change):
    environment = {
        "no warm process": {stand_in.ADDRESS: str(tmp_path / "gone")},
        "another search path": {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])},
    }
    process, facts = probe("end", **environment[change])
    process.communicate()
    assert (facts["warm"], facts["pid"], process.returncode) == (False, process.pid, 0)


def test_preloading_starts_no_thread_and_keeps_no_connection():
    script = (
        "import psutil; from prefect_digest.warm.preloading import preload\n"
        "from prefect_digest.jobs.loading import KINDS\n"
        "preload([*KINDS, 'model']); me = psutil.Process()\n"
        "print(me.num_threads(), me.net_connections('all'), [f for f in me.open_files() if f.fd > 2])"
    )
    # OpenBLAS stops its own threads before a fork.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    shown = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert (shown.stdout.strip(), shown.stderr) == ("1 [] []", "")
