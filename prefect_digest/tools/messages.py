"""`send_message`: a text to the job's `deliver`, through the gate and the outbox."""

from typing import Annotated

from pydantic import Field, StringConstraints

from prefect_digest.jobs.spec import Spec
from prefect_digest.tools.context import Context
from prefect_digest.tools.output import Plan
from prefect_digest.tools.tool import tool


class SendMessage(Spec):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]
    """What to say, as plain text. Line breaks are kept."""
    title: Annotated[str, Field(max_length=200)] | None = None
    """Its subject line. Left out: the job's title."""


@tool(risk="external_effect", stops_itself=True, values=())
def send_message(context: Context, arguments: SendMessage) -> Plan:
    """Send a message to the job's recipients."""
    from prefect_digest.reports.rendering import letter

    message = letter(context.job, arguments.title or context.job.heading, arguments.text)
    return Plan(summary=arguments.text, message=message)


# Only the outbox sends, so the tool's whole work is to say what.
send_message.plan(send_message.function)
