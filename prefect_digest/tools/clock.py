"""`now`: the time, which a model cannot know."""

from zoneinfo import ZoneInfo

from prefect_digest.jobs.fields import TimeZone
from prefect_digest.jobs.spec import Spec
from prefect_digest.tools.context import Context
from prefect_digest.tools.output import Output
from prefect_digest.tools.tool import tool


class Now(Spec):
    timezone: TimeZone | None = None
    """An IANA name such as Asia/Shanghai. Left out: the job's."""


@tool(risk="read", stops_itself=True, values=("time", "date", "weekday", "hour", "timezone"))
def now(context: Context, arguments: Now) -> Output:
    """The current date and time."""
    zone = arguments.timezone or context.job.timezone
    local = context.now.astimezone(ZoneInfo(zone)).replace(microsecond=0)
    said = f"{local:%A} {local.isoformat(' ')} ({zone})"
    values = {
        "time": local.isoformat(),
        "date": str(local.date()),
        "weekday": f"{local:%A}",
        "timezone": zone,
    }
    return Output(summary=said, text=said, values={**values, "hour": local.hour})
