"""Your own tasks, with a tool, the memory, the report and the gate. Try it: python flows/late_orders.py"""

from prefect import flow, task

import prefect_digest as digest

BY_CAUSE = "select cause, count(*) as orders, max(days) as longest_wait from late group by 1 order by 2 desc"


@task
def late_orders():
    causes = ["held at customs", "out of stock", "held at customs", "wrong address", "held at customs"]
    return [
        {"order": 1040 + number, "days": 3 + number, "cause": cause} for number, cause in enumerate(causes)
    ]


@flow(on_crashed=[digest.resume_after_crash])
def late_order_report(deliver: list[str] | None = None):
    with digest.open_run(name="late-orders", deliver=deliver, approval="always") as run:
        if run.draft is None:  # After approval the flow starts again from the top.
            causes = digest.call_tool(run, "sql", {"query": BY_CAUSE}, needs={"late": late_orders()})
            worst = next(digest.rows_of(run, causes))
            memory = digest.Memory(run.job)
            before = "\n".join(each.text for each in memory.recall(worst["cause"], count=3))
            memory.remember(f"{run.now:%d %b}: {worst['orders']} orders late, {worst['cause']}.", at=run.now)
            digest.draft_report(run, {"Late orders": causes, "Seen before": before or "Never."})
        if digest.gate(run, run.draft):
            digest.notify(run, run.draft)
    return digest.state_of(run.result())


if __name__ == "__main__":
    print(late_order_report().summary(), "See: prefect-digest pending")
