"""What the model is told of a call: its result, or short advice."""

import re
from dataclasses import dataclass

from prefect_digest.agents import results
from prefect_digest.agents.offers import READ_RESULT
from prefect_digest.agents.session import Session
from prefect_digest.agents.transcript import fingerprint
from prefect_digest.ledger.calls import CallEntry
from prefect_digest.text import one_line, shorten
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.output import Output

_LONGEST_ERROR = 300
_UNAUTHORISED = re.compile(r"(?i)(?:HTTP|status|error|code)\D{0,10}401\b|\b401\W{1,3}(?:unauthori|client)")


@dataclass(frozen=True)
class Telling:
    text: str
    body: str
    """The part of that which came from the tool's data."""
    digest: str
    """Of the whole result, however little of it is shown."""


def is_unauthorised(entry: CallEntry) -> bool:
    return bool(_UNAUTHORISED.search(entry.note))


def tell(session: Session, entry: CallEntry, is_refused: bool = False) -> Telling:
    if entry.status != "completed" or entry.output is None:
        return Telling(_advice(entry, is_refused), "", fingerprint(entry.note))
    summary = entry.output.summary
    if entry.tool == "wait":
        return Telling(
            f"The wait is over: {summary}. It is now {session.local(session.stage.clock())}.", "", ""
        )
    if entry.tool in ("check_again", "run_job"):
        return Telling(summary, "", "")
    try:
        return _of_output(session, entry, entry.output)
    except ToolError as error:
        return Telling(f"{summary} ({error})", "", fingerprint(summary))


def _of_output(session: Session, entry: CallEntry, kept: Output) -> Telling:
    context = session.reading()
    output = results.whole(context, kept)
    body, has_more = results.excerpt(results.lines_of(context, output))
    is_repeated = one_line(body).startswith(output.summary.rstrip("…"))
    text = body if is_repeated else f"{output.summary}\n{body}".strip()
    if has_more and entry.tool != READ_RESULT:
        text += f'\n[There is more: read_result(id="{entry.key}", start={results.SHOWN}), or use its `find`.]'
    # A summary may repeat the arguments, and so make one result look like two.
    content = body or output.summary, output.text, [item.body for item in output.items]
    rows = results.hash_of_rows(context, output.table) if output.table and has_more else None
    return Telling(text, body or output.summary, fingerprint(content, rows))


def _advice(entry: CallEntry, is_refused: bool) -> str:
    note = shorten(one_line(entry.note), _LONGEST_ERROR).rstrip(".")
    if entry.status == "rejected":
        return f"Not done: it was {note}. Do not ask again, and do not say that it was done."
    if is_refused:
        return f"Not done: {note}{'' if note.endswith('?') else '.'}"
    if entry.in_doubt:
        return f"Failed: {note}. It may have been done all the same, so do not repeat it."
    if is_unauthorised(entry):
        return f"Failed: {note}. Its credentials were refused, so do not try it again."
    return f"Failed: {note}. Change the call or do without it."
