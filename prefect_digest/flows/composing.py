"""Tools and reports for a flow of the user's own."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from typing import Any, Literal

from pydantic import ValidationError

from prefect_digest import storage
from prefect_digest.errors import JobError
from prefect_digest.flows.calls import as_task
from prefect_digest.flows.custom import Held
from prefect_digest.flows.gating import artifact_link, conclude
from prefect_digest.jobs.fields import parse_duration
from prefect_digest.jobs.loading import describe
from prefect_digest.jobs.spec import Spec, unknown
from prefect_digest.ledger import calls, progress
from prefect_digest.ledger.drafts import Draft
from prefect_digest.pipelines.past import Past, tidy
from prefect_digest.pipelines.report import basis_of, context_for, exhibits_of
from prefect_digest.records import Report
from prefect_digest.running import drafting
from prefect_digest.running.calls import Call
from prefect_digest.running.run import Run
from prefect_digest.tools.calling import as_output
from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.output import Output
from prefect_digest.tools.settings import ToolJob
from prefect_digest.tools.tool import Tool, find_tool

Data = Output | Iterable[Any]
"""A tool's output, or anything that a tool may return: rows, a data frame, named values or text."""


def _context(run: Run[ToolJob]) -> Context:
    return context_for(run.job, run.ledger, run.id, run.now)


def call_tool(
    run: Run[ToolJob],
    tool: Tool | str,
    arguments: Mapping[str, Any] | None = None,
    *,
    id: str | None = None,
    needs: Mapping[str, Data] | None = None,
    timeout: str | timedelta | None = None,
    retries: int | None = None,
    system: str | None = None,
    approval: Literal["always", "never"] | None = None,
) -> Output:
    """Call a tool as a Prefect task, as a step card would. Call it from the flow, not from a task.

    If it needs approval, a deployment's run is suspended. Elsewhere the block of `open_run` is left.
    """
    if not isinstance(run.job, ToolJob):
        raise JobError(f"'{run.job.name}' is a brief; to call tools, open a run with no sources or topic")
    try:
        tool = find_tool(tool) if isinstance(tool, str) else tool
        checked = tool.arguments.model_validate(dict(arguments or {}), context={"folder": run.job.folder})
        longest = parse_duration(timeout) if timeout else None
        if system and system not in run.job.limits:
            raise ValueError(unknown("system", system, run.job.limits))
    except ValueError as error:
        problems = map(describe, error.errors()) if isinstance(error, ValidationError) else [str(error)]
        raise JobError(f"call_tool: {'; '.join(problems)}") from None
    key = _free_key(run, id or tool.name, is_chosen=id is not None)
    call = Call(
        key=key,
        tool=tool,
        arguments=checked.resolved() if isinstance(checked, Spec) else checked,
        shown=checked.model_dump(mode="json", by_alias=True, exclude_unset=True),
        position=len(run.called),
        inputs={name: _as_input(run, data) for name, data in (needs or {}).items()},
        previous=Past.load(run.ledger, run.job.name, run.now, leaving_out=run.id).previous(key, tool.name),
        timeout=longest,
        retries=retries,
        system=system,
        approval=approval,
    )
    entry = as_task(run, call)()
    if entry.status == "completed" and entry.output:
        return entry.output
    if entry.status == "waiting":
        conclude(run)
    raise Held


def _free_key(run: Run[ToolJob], wanted: str, is_chosen: bool) -> str:
    key, number = wanted, 1
    while key in run.called:
        if is_chosen:
            raise JobError(f"call_tool: another call has the id '{key}'")
        number += 1
        key = f"{wanted}-{number}"
    run.called.add(key)
    return key


def _as_input(run: Run[ToolJob], data: Data) -> Output:
    """The same rows are the same input when the flow runs again, so that an approval for them holds."""
    if isinstance(data, Output):
        return data
    context = _context(run)
    fresh = as_output(context, data)
    if fresh.table is None:
        return fresh
    with context.path(fresh.table.file).open("rb") as content:
        file = f"{context.folder}/{hashlib.file_digest(content, 'sha256').hexdigest()[:24]}.parquet"
    context.path(fresh.table.file).replace(context.root / file)
    storage.keep(run.ledger, context.folder)
    return fresh.model_copy(update={"table": fresh.table.model_copy(update={"file": file})})


def rows_of(run: Run[ToolJob], output: Output) -> Iterator[dict[str, Any]]:
    """The rows of a tool's table, one at a time."""
    from prefect_digest.tools.tables.store import read_rows

    if output.table is None:
        raise ToolError(f"this output has no table: {output.summary}")
    return read_rows(_context(run), output.table)


def draft_report(run: Run[ToolJob], parts: Mapping[str, Data]) -> Draft | None:
    """Write a report with a part under each of these headings, as a file and an artifact.

    None if there are no parts, or if the job's waiting draft says the same.
    """
    if draft := run.draft:
        return draft
    context = _context(run)
    exhibits = [
        exhibit.model_copy(update={"step": title})
        for title, data in parts.items()
        for exhibit in exhibits_of(context, as_output(context, data), title)
    ]
    report = Report(id=run.report_id, job=run.job.name, created=run.now, stories=[], exhibits=exhibits)
    past = Past.load(run.ledger, run.job.name, run.now, leaving_out=run.id)
    with run.ledger.reading() as connection:
        done = [entry for entry in calls.of_run(connection, run.id) if entry.status == "completed"]
    marks = [past.mark_of(entry, report.id if exhibits else "") for entry in done]
    if exhibits:
        basis = basis_of(run.job, report)
        draft = drafting.propose(run, report, basis, also=lambda connection: progress.save(connection, marks))
    else:
        drafting.withdraw_earlier(run)
        with run.ledger.writing() as connection:
            progress.save(connection, marks)
    tidy(run)
    if draft:
        artifact_link(draft)
    return draft
