"""What a chart, a summary's facts and a rendered report cost, by the rows of their table."""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from prefect_digest.records import Report
from prefect_digest.reports.rendering import render
from prefect_digest.tools.exhibits import exhibit_of
from prefect_digest.tools.output import Output
from prefect_digest.tools.summaries.facts import facts_of
from prefect_digest.tools.summaries.summarizing import prompt_of
from prefect_digest.tools.tables.store import connect, save
from tests.support.tools import NOW, Bench

ORDERS = """SELECT i AS order_id, date '2027-01-01' + (i % 60)::INT AS day, 'region ' || i % 7 AS region,
    (hash(i) % 30000) / 100 AS amount FROM range({}) t(i)"""


def timed(work, *arguments, **keywords):
    started = time.process_time()
    return work(*arguments, **keywords), time.process_time() - started


def main():
    with TemporaryDirectory() as folder:
        os.environ["PREFECT_DIGEST_HOME"] = folder
        bench = Bench(Path(folder))
        context = bench.context()
        print("     rows  chart CPU s  facts CPU s  render CPU s  prompt characters")
        for rows in (20_000, 200_000, 2_000_000):  # The first row includes the imports.
            with connect(context) as connection:
                given = Output(summary="rows", table=save(context, connection.sql(ORDERS.format(rows))))
            chart, drawing = timed(bench.run, "chart", {"by": "region"}, inputs={"orders": given})
            facts, reading = timed(facts_of, context, "orders", given)
            exhibits = [*chart.exhibits, exhibit_of(context, given.table, "Orders")]
            report = Report(id="r", job="bench", created=NOW, stories=[], exhibits=exhibits)
            _, rendering = timed(render, bench.job, report)
            print(
                f"{rows:9,} {drawing:12.2f} {reading:12.2f} {rendering:13.2f} {len(prompt_of([facts])):18,}"
            )


if __name__ == "__main__":
    main()
