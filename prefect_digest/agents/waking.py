"""`wait` and `check_again`: Prefect does the waiting, and no process is kept for it."""

import time
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Annotated

from pydantic import BeforeValidator, Field

from prefect_digest.agents.limits import LimitReached
from prefect_digest.agents.own import own_tool
from prefect_digest.jobs.fields import Duration, format_duration, parse_duration
from prefect_digest.jobs.schedule import in_zone, parse_moment
from prefect_digest.jobs.spec import Spec
from prefect_digest.ledger import Ledger, calls, runs
from prefect_digest.ledger.calls import CallEntry
from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.output import Output

if TYPE_CHECKING:
    from prefect_digest.agents.session import Session

LONGEST_SLEEP = timedelta(seconds=10)
"""Of a run that nothing could wake."""
FURTHEST = timedelta(days=366)
_CANNOT_WAKE = "nothing can wake this job later, because it is not served by `prefect-digest up`"


def _seconds_if_bare(written: object) -> object:
    is_bare = isinstance(written, int | float) or (isinstance(written, str) and written.isdigit())
    return f"{written}s" if is_bare else written


class Wait(Spec):
    duration: Annotated[Duration, BeforeValidator(_seconds_if_bare)]
    """Such as 5m or 2h."""


class CheckAgain(Spec):
    at: str
    """A time such as 2027-03-01T09:00 in the job's zone, or a delay such as 2h."""
    note: Annotated[str, Field(max_length=1000)] = ""
    """What that run should know."""


@own_tool(Wait, "local_write")
def wait(session: "Session", context: Context, arguments: Wait) -> Output:
    """Pause, and then go on with this run."""
    job, stage = session.job, session.stage
    wakeups = _count(session)
    if not stage.can_wake:
        if arguments.duration > LONGEST_SLEEP:
            raise ToolError(
                f"{_CANNOT_WAKE}, and it waits at most {format_duration(LONGEST_SLEEP)} by itself"
            )
        length = max(arguments.duration, min(job.min_interval, timedelta(seconds=1)))
        time.sleep(min(length.total_seconds(), context.seconds_left()))
        return Output(summary=f"waited {format_duration(length)}", values={"wakeups": wakeups})
    until, remark = _within_bounds(session, context.now + arguments.duration, context.now)
    flow_run = stage.wake(until, context.step, anew=False)
    return Output(
        summary=f"until {session.local(until)}{remark}",
        values={"wakeups": wakeups, "until": until.isoformat(), "flow_run": flow_run},
    )


@own_tool(CheckAgain, "local_write")
def check_again(session: "Session", context: Context, arguments: CheckAgain) -> Output:
    """Have a new run of this job start later. It replaces any that was set before."""
    stage, wakeups = session.stage, _count(session)
    wanted = _moment(arguments.at, context)
    if not stage.can_wake:
        raise ToolError(_CANNOT_WAKE)
    at, remark = _within_bounds(session, wanted, context.now)
    with stage.ledger.reading() as connection:
        earlier = calls.last_completed(connection, session.job.name, check_again.name)
    flow_run = stage.wake(at, context.step, anew=True)
    if earlier and earlier.output and earlier.output.values["flow_run"] != flow_run:
        stage.call_off(str(earlier.output.values["flow_run"]))
    return Output(
        summary=f"the next run is set for {session.local(at)}{remark}",
        values={"wakeups": wakeups, "flow_run": flow_run},
    )


def _moment(written: str, context: Context) -> datetime:
    with suppress(ValueError):
        return context.now + parse_duration(written.lower().removeprefix("in ").lstrip("+"))
    try:
        moment = in_zone(parse_moment(written), context.job.zone)
    except ValueError as error:
        raise ToolError(f"at: {error}") from None
    if moment < context.now - timedelta(minutes=5):
        raise ToolError(
            f"at: that is in the past; it is now {context.now.astimezone(context.job.zone):%FT%R}"
        )
    return moment


def _within_bounds(session: "Session", wanted: datetime, now: datetime) -> tuple[datetime, str]:
    shortest = session.job.min_interval
    if wanted - now > FURTHEST:
        raise ToolError("that is more than a year ahead")
    if wanted - now < shortest:
        return now + shortest, f" (the shortest interval is {format_duration(shortest)})"
    return wanted, ""


def wakeups_of(entry: CallEntry | None) -> int:
    """How many wake-ups in a row there have been, with the one that this call asked for."""
    return int(entry.output.values.get("wakeups") or 0) if entry and entry.output else 0


def _count(session: "Session") -> int:
    waits = sum(step.is_wait for step in session.transcript.steps)
    count = wakeups_of(session.transcript.set_by(session.stage.ledger)) + waits + 1
    if count > session.job.max_wakeups:
        raise LimitReached(f"it would wake more than max_wakeups ({session.job.max_wakeups}) times in a row")
    return count


def wakes_at(entry: CallEntry) -> datetime | None:
    """When a completed `wait` that was handed to Prefect ends."""
    until = entry.tool == wait.name and entry.output and entry.output.values.get("until")
    return datetime.fromisoformat(until) if isinstance(until, str) else None


def is_superseded(ledger: Ledger, wait: CallEntry) -> bool:
    """Whether another run of the job began during this wait. Two that went on would say things twice."""
    with ledger.reading() as connection:
        last = runs.latest(connection, wait.job, 1)[0]
    return last.id != wait.run_id and last.started.timestamp() > wait.recorded
