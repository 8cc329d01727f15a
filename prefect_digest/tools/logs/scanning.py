"""`scan_log`: its arguments, its table of matching lines, and its cursor."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from prefect_digest.jobs.fields import Text, as_list, folded
from prefect_digest.jobs.spec import Spec, unknown
from prefect_digest.secrets import redact
from prefect_digest.text import one_line
from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.logs.following import Log, named_by, open_logs, resume
from prefect_digest.tools.logs.matching import LEVEL_OF, LEVELS, Matcher, compiled
from prefect_digest.tools.output import Output
from prefect_digest.tools.phrases import counted, listed
from prefect_digest.tools.tool import tool

_TYPES = dict.fromkeys(("file", "level", "pattern", "line"), "VARCHAR")
_LONGEST_LINE = 2000


def _pattern(written: str) -> str:
    compiled(written)
    return written


def _level(written: str) -> str:
    if folded(written) not in LEVEL_OF:
        raise ValueError(unknown("level", folded(written), LEVELS))
    return LEVEL_OF[folded(written)]


Pattern = Annotated[
    str, StringConstraints(strip_whitespace=False, min_length=1, max_length=1000), AfterValidator(_pattern)
]
Patterns = Annotated[list[Pattern], BeforeValidator(as_list), Field(max_length=50)]


class ScanLog(Spec):
    path: Text
    """A log file, or a pattern such as logs/*.log, from the job file."""
    patterns: Patterns = []
    """Regular expressions. A line that has any of them matches."""
    levels: Annotated[list[Annotated[str, AfterValidator(_level)]], BeforeValidator(as_list)] = []
    """Lines of this level or worse match, such as warning. Left out, with no patterns: error."""
    ignore: Patterns = []
    """Regular expressions for lines that never match."""
    start: Annotated[Literal["beginning", "end"], BeforeValidator(folded)] = "beginning"
    """Where the first run begins."""


@tool(
    risk="read",
    stops_itself=True,
    retries=2,
    reserved=("path",),
    values=("matches", "lines", "errors", "warnings"),
)
def scan_log(context: Context, arguments: ScanLog) -> Output:
    """Find matching lines among those that a log has gained since the job's last successful run."""
    from prefect_digest.tools.tables.store import save_rows

    before: Any = context.previous.cursor if context.previous else None
    is_first = not isinstance(before, dict) or before.get("of") != Path(arguments.path).name
    tally: Counter[Any] = Counter()
    with ExitStack() as files:
        named = named_by(arguments.path, context.job.folder, [] if is_first else before["logs"])
        logs = open_logs(named, files)
        if not logs or (is_first and all(log.is_rotated for log in logs)):
            raise ToolError(f"there is no log at {arguments.path}")
        lost = {mark["name"] for mark in resume(logs, [] if is_first else before["marks"])}
        for log in logs:
            if is_first and (log.is_rotated or arguments.start == "end"):
                log.skip_to_end()
        table = save_rows(context, _matches(context, arguments, logs, tally), _TYPES)
        cursor: Any = {
            "of": Path(arguments.path).name,
            "logs": [_from_job(context, each) for each in named],
            "marks": [log.mark() for log in logs],
        }
    anew = [log.path.name for log in logs if not log.is_rotated and log.path.name in lost]
    return Output(
        summary=f"{table.rows:,} of {counted(tally['lines'], 'new line')} matched"
        + (f"; {listed(anew, 3)} was emptied or replaced, and is read from its start" if anew else ""),
        table=table,
        values={
            "matches": table.rows,
            "lines": tally["lines"],
            "errors": tally["error"] + tally["critical"],
            "warnings": tally["warning"],
        },
        cursor=cursor,
    )


def _matches(
    context: Context, arguments: ScanLog, logs: list[Log], tally: Counter[Any]
) -> Iterator[dict[str, Any]]:
    levels = arguments.levels or ([] if arguments.patterns else ["error"])
    matcher = Matcher(arguments.patterns, levels, arguments.ignore, context.seconds_left)
    for log in logs:
        file = _from_job(context, log.path)
        for lines in log.lines():
            tally["lines"] += lines.count(b"\n")
            for level, pattern, line in matcher.matches(lines):
                tally[level] += 1
                line = redact(line)
                text = one_line(line[:_LONGEST_LINE]) + "…" * (len(line) > _LONGEST_LINE)
                yield {"file": file, "level": level, "pattern": pattern, "line": text}


def _from_job(context: Context, path: Path) -> str:
    return str(path.relative_to(context.job.folder) if path.is_relative_to(context.job.folder) else path)
