"""The time and memory of whole processes."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from statistics import median
from tempfile import TemporaryFile
from typing import NamedTuple

import psutil

LOG_COLLISIONS = {"PREFECT_SERVER_LOG_RETRYABLE_ERRORS": "true"}
EMPTY_FLOW = [sys.executable, "-c", "from prefect import flow\n@flow\ndef empty(): pass\nempty()"]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str
    status: int


def _resident(process):
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess:
        return 0


def cost_of(command, **options):
    """Memory is the peak of the process and its children together, with shared pages counted in each."""
    with TemporaryFile("w+") as output:
        before, started, peak = os.times(), time.perf_counter(), 0
        process = psutil.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.DEVNULL, **options
        )
        children, listed_at = [], started
        while process.poll() is None:
            with suppress(psutil.Error):
                # Listing them at each look would take an eighth of a core from what is being timed.
                if time.perf_counter() - listed_at > 0.2:
                    children, listed_at = process.children(), time.perf_counter()
                peak = max(peak, sum(map(_resident, (process, *children))))
            time.sleep(0.02)
        seconds, after = time.perf_counter() - started, os.times()
        cpu_seconds = (
            after.children_user + after.children_system - before.children_user - before.children_system
        )
        output.seek(0)
        return Cost(seconds, cpu_seconds, peak / 2**20, output.read(), process.returncode)


def show(label, costs):
    seconds, cpu_seconds, megabytes = (median(cost[field] for cost in costs) for field in range(3))
    print(f"{label:32} {seconds:6.1f} s {cpu_seconds:6.1f} CPU s {megabytes:5.0f} MB", flush=True)
    return seconds, cpu_seconds


def collisions_in(folder):
    """How many requests the server that logs there refused with 503, if it was given `LOG_COLLISIONS`."""
    return (folder / "server.log").read_text().count("retryable exception in request")
