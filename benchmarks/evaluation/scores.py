"""Verdicts as text."""

from benchmarks.evaluation.task import GROUPS, ZONES


def lines_of(verdict):
    tokens = verdict.input_tokens + verdict.output_tokens
    mark = "FAIL" if verdict.faults else "pass"
    yield f"{mark}  {verdict.task.id:<32} {verdict.steps:>3} steps {tokens:>8,} tokens"
    if verdict.faults:
        yield from (f"        {fault}" for fault in verdict.faults)
        yield from (f"        (the run said: {remark[:200]})" for remark in verdict.remarks[:3])


def table(verdicts):
    yield "| Tasks | Passed | Rate | Steps a task | Tokens in | Tokens out |"
    yield "|---|---|---|---|---|---|"
    for label in (*GROUPS, *ZONES, "agent", "ask", "all"):
        if part := [each for each in verdicts if label in each.task.labels]:
            passed = sum(not each.faults for each in part)
            yield (
                f"| {label} | {passed} of {len(part)} | {passed / len(part):.0%} "
                f"| {sum(each.steps for each in part) / len(part):.1f} "
                f"| {sum(each.input_tokens for each in part):,} "
                f"| {sum(each.output_tokens for each in part):,} |"
            )
