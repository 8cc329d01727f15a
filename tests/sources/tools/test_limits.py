import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from uuid import uuid4

import pytest
from pydantic import ValidationError

from prefect_digest.errors import DigestError
from prefect_digest.flows import limits
from prefect_digest.tools.errors import may_pass
from prefect_digest.tools.settings import Limit
from tests.support.tools import Bench


@pytest.fixture
def system():
    return f"crm 系统 {uuid4().hex[:8]}"


@pytest.fixture
def job(tmp_path, system, api):
    return lambda deadline="1m", **limit: Bench(tmp_path, limits={system: limit}, deadline=deadline).job


def started(system, limit, url, calls, count):
    """Processes that begin at the same moment, so that they race to create the limit."""
    command = [sys.executable, "-m", "tests.support.limited", system, json.dumps(limit), url, str(calls)]
    processes = [
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(count)
    ]
    for process in processes:
        assert process.stdout.readline() == b"ready\n"
    for process in processes:
        process.stdin.close()
        process.stdout.close()
    return processes


class Service:
    """Has two pages, and records how many requests it had at once and when."""

    def __init__(self):
        self.lock, self.now, self.most, self.times = threading.Lock(), 0, 0, []

    def __call__(self, request):
        with self.lock:
            self.now += 1
            self.most = max(self.most, self.now)
            self.times.append(time.monotonic())
        time.sleep(0.3)
        with self.lock:
            self.now -= 1
        return {"items": [request.query], "next": None if request.query else "/?page=2"}


def test_two_processes_keep_to_one_concurrency(api, web, system):
    service = Service()
    processes = started(system, {"concurrency": 2}, web.add("/", service), calls=3, count=2)
    assert [process.wait(120) for process in processes] == [0, 0]
    assert len(service.times) == 12 and service.most <= 2


def test_two_processes_keep_to_one_rate(api, web, system):
    service = Service()
    processes = started(system, {"rate": "4/s"}, web.add("/", service), calls=3, count=2)
    began = time.monotonic()
    assert [process.wait(120) for process in processes] == [0, 0]
    # A request may be late for its turn on a busy machine, but never early.
    assert len(service.times) == 12
    assert all(at - began >= number / 4 - 0.05 for number, at in enumerate(service.times))


def test_a_pipelines_steps_take_turns_and_stop_waiting_at_its_deadline(job, run, web, system, tmp_path):
    service, file = Service(), tmp_path / "job.yaml"
    card = {"tool": "fetch_json", "system": system, "with": {"url": web.add("/", service)}}
    pipeline = {"name": "turns", "kind": "pipeline", "limits": {system: {"concurrency": 1}}}
    file.write_text(json.dumps(pipeline | {"steps": [card | {"id": id} for id in "ab"]}))
    assert run(file)["status"] == "delivered" and (len(service.times), service.most) == (4, 1)
    file.write_text(json.dumps(pipeline | {"steps": [card | {"id": "a"}], "deadline": "1s"}))
    with limits.limited(job(concurrency=1), system):
        result = run(file)
    assert result["status"] == "failed" and "deadline" in result["failures"][0]["error"]
    assert len(service.times) == 4


def test_every_slot_can_be_used_and_a_failure_frees_its_own(job, system):
    together = threading.Barrier(3)

    def fail():
        with limits.limited(job(concurrency=3), system):
            together.wait(30)
            raise KeyError

    for _ in range(2):
        with ThreadPoolExecutor(3) as pool:
            calls = [pool.submit(copy_context().run, fail) for _ in range(3)]
        assert [type(call.exception()) for call in calls] == [KeyError] * 3


def test_a_killed_holders_slot_comes_free(job, web, system, monkeypatch):
    asked, over = threading.Event(), threading.Event()
    [holder] = started(
        system, {"concurrency": 1}, web.add("/", lambda _: asked.set() or (over.wait(60) and None)), 1, 1
    )
    assert asked.wait(60)
    holder.kill()
    holder.wait()
    over.set()
    with pytest.raises(DigestError, match="deadline"), limits.limited(job("300ms", concurrency=1), system):
        pass
    monkeypatch.setattr(limits, "LEASE_SECONDS", 1.0)
    with limits.limited(job("30s", concurrency=1), system) as pace:
        assert pace


def test_a_living_holder_keeps_its_slot_past_the_lease(job, system, monkeypatch):
    # Long enough for a renewal that the server refuses with 503, which Prefect repeats after 2 seconds.
    monkeypatch.setattr(limits, "LEASE_SECONDS", 10.0)
    with (
        limits.limited(job(concurrency=1), system),
        pytest.raises(DigestError, match=f"deadline of 11s passed while it waited for {system}") as raised,
        limits.limited(job("11s", concurrency=1), system),
    ):
        pass
    assert not may_pass(raised.value)


def test_waiting_for_the_rate_ends_at_the_deadline_counted_from_the_runs_start(job, system):
    with (
        limits.limited(job("1h", rate="1/d"), system, time.monotonic() - 3599.8) as pace,
        pytest.raises(DigestError, match="deadline"),
    ):
        pace()


def test_jobs_that_disagree_on_a_rate_both_get_their_turns(job, system):
    def call(rate):
        with limits.limited(job(rate=rate), system) as pace:
            pace()
        return rate

    with ThreadPoolExecutor(2) as pool:
        calls = [pool.submit(copy_context().run, call, rate) for rate in ("2/s", "3/s")]
    assert [each.result() for each in calls] == ["2/s", "3/s"]


def test_rates_as_people_write_them():
    assert [Limit(rate=each).rate for each in ("5/s", "120 per minute", "1/10s")] == [5, 2, 0.1]
    for wrong in ({"rate": 5}, {"rate": "0/s"}, {"concurrency": 0}, {}):
        with pytest.raises(ValidationError):
            Limit(**wrong)
