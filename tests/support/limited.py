"""A process that makes requests under a limit: python -m tests.support.limited SYSTEM LIMIT URL CALLS."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from prefect_digest.flows import limits
from tests.support.tools import Bench


def main(system, limit, url, calls):
    bench = Bench(Path(), limits={system: json.loads(limit)})

    def call(_):
        with limits.limited(bench.job, system) as pace:
            bench.run("fetch_json", {"url": url}, pace=pace)

    print("ready", flush=True)
    sys.stdin.readline()
    with ThreadPoolExecutor(int(calls)) as pool:
        list(pool.map(call, range(int(calls))))


if __name__ == "__main__":
    main(*sys.argv[1:])
