"""What the commands share."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, Any, NoReturn

import click

from prefect_digest.errors import DigestError, JobError, NotFound

if TYPE_CHECKING:
    from prefect_digest.running.results import Result

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print JSON, and nothing else, to standard output."
)


def echo_json(value: Any) -> None:
    click.echo(json.dumps(value, ensure_ascii=False))


def exit_status(error: DigestError) -> int:
    return 2 if isinstance(error, JobError | NotFound) else 1


def local_time(moment: datetime) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M %Z")


def moment_of(as_of: str | None, zone: tzinfo) -> datetime | None:
    """The time given to `--as-of`, in this zone unless it names one."""
    from prefect_digest.jobs.schedule import in_zone, parse_moment

    try:
        return in_zone(parse_moment(as_of), zone) if as_of else None
    except ValueError as error:
        raise JobError(f"--as-of: {error}") from None


def printable(text: str) -> str:
    """Fetched text must not steer the terminal."""
    return "".join(
        character for character in text if character.isprintable() or character in "\n\t\u3000\xa0"
    )


def quieten_prefect() -> None:
    """Our own progress says what its console lines would. They still reach the UI."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")


@contextmanager
def failure_as_result(as_json: bool) -> Iterator[None]:
    """With `--json`, standard output holds a result whatever happens."""
    try:
        yield
    except (click.exceptions.Exit, click.Abort):
        raise
    except (Exception, KeyboardInterrupt) as error:
        if as_json:
            from prefect_digest.running.results import failed

            echo_json(failed(error).to_json())
        raise


def finish(result: "Result", as_json: bool, status: int | None = None) -> NoReturn:
    """Print a result, and exit as it deserves."""
    if as_json:
        echo_json(result.to_json())
    else:
        echo_result(result)
    raise click.exceptions.Exit(int(not result.ok) if status is None else status)


def echo_result(result: "Result") -> None:
    click.echo(printable("\n".join(_lines(result))))


def _lines(result: "Result") -> Iterator[str]:
    yield result.summary()
    for step in result.steps:
        yield f"  {step['status']:<9}  {step['id']}: {step['summary']}"
    for story in result.stories:
        if story.featured:
            yield f"  - {'Update: ' if story.kind == 'update' else ''}{story.title}"
    if listed := sum(not story.featured for story in result.stories):
        yield f"  and {listed} more"
    for failure in result.failures:
        yield f"Problem with {failure.source}: {failure.error}"
    if result.report:
        yield f"Report: {result.report.path}"
        if result.status == "awaiting_approval":
            verb = "allow" if result.is_action else "send"
            yield f"To {verb} it: prefect-digest approve {result.report.id}"
        if result.status == "delivery_unknown":
            yield f"Look, then answer: prefect-digest resolve {result.report.id} --arrived | --send-again"
