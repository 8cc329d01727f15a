"""`run`, `preview` and `up`."""

import gc
import logging
import os
import sys
from contextlib import AbstractContextManager, ExitStack, nullcontext, redirect_stdout
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from prefect_digest.cli.approval import decide_on_terminal
from prefect_digest.cli.common import (
    echo_json,
    failure_as_result,
    finish,
    json_option,
    moment_of,
    printable,
    quieten_prefect,
)
from prefect_digest.errors import DigestError, JobError

if TYPE_CHECKING:
    from prefect_digest.jobs.job import Job

logger = logging.getLogger(__name__)

_PREVIEWS = {"brief": "running", "pipeline": "pipelines", "agent": "agents"}

file_argument = click.argument("file", required=False, type=click.Path(path_type=Path))
topic_option = click.option("--topic", help="Report on this. With no FILE, the web is searched for it.")
as_of_option = click.option(
    "--as-of", metavar="TIME", help="Run as if it were this time, such as 2027-03-01T09:00."
)


def _job(file: Path | None, topic: str | None) -> tuple["Job", dict[str, Any]]:
    """The checked job, and the flow parameters that stand for it."""
    from slugify import slugify

    from prefect_digest.jobs.loading import load_job
    from prefect_digest.jobs.registry import check_name
    from prefect_digest.ledger import open_ledger

    if not file and not topic:
        raise JobError("name a job file, or give --topic; `prefect-digest init` writes a sample")
    values = {"topic": topic} if topic else {}
    if topic and not file:
        values["name"] = slugify(topic, allow_unicode=True, max_length=60) or "topic"
    path = file.expanduser().resolve() if file else None
    job = load_job(path, **values)
    if topic and job.kind != "brief":
        raise JobError(f"--topic is for briefs, and '{job.name}' is of the kind {job.kind}")
    check_name(open_ledger(), job.name, path)
    return job, values | ({"file": str(path)} if path else {})


def _head_start(job: Any, moment: datetime | None) -> AbstractContextManager[None]:
    if job.kind == "pipeline":
        from prefect_digest.tools.calling import get_ready

        get_ready(job, [step.definition for step in job.steps])
    if job.kind != "brief":
        return nullcontext()
    from prefect_digest.ledger import open_ledger
    from prefect_digest.running.ahead import head_start

    return head_start(job, open_ledger(), moment or datetime.now(UTC))


@click.command()
@file_argument
@topic_option
@json_option
@as_of_option
def run(file: Path | None, topic: str | None, as_json: bool, as_of: str | None) -> None:
    """Run a job once, as a Prefect flow.

    On a terminal it asks for approval. Otherwise the draft waits for `approve`.
    """
    quieten_prefect()
    with failure_as_result(as_json):
        with redirect_stdout(sys.stderr):
            job, parameters = _job(file, topic)
            moment = moment_of(as_of, job.zone)
            with _head_start(job, moment):
                from prefect_digest.flows.launching import run_here

                result = run_here(job, parameters | {"as_of": moment})
        result = decide_on_terminal(result)
    finish(result, as_json)


@click.command()
@file_argument
@topic_option
@json_option
@as_of_option
@click.option("--explain", is_flag=True, help="Say of each item why it was shown, merged or left out.")
def preview(file: Path | None, topic: str | None, as_json: bool, as_of: str | None, explain: bool) -> None:
    """Show the draft. Sends and remembers nothing."""
    quieten_prefect()
    with failure_as_result(as_json), redirect_stdout(sys.stderr):
        job, _ = _job(file, topic)
        from prefect_digest.ledger import open_ledger

        previewing = import_module(f"prefect_digest.{_PREVIEWS[job.kind]}.preview")
        shown = previewing.preview(
            open_ledger(), job, moment_of(as_of, job.zone) or datetime.now(UTC), explain=explain
        )
    if as_json:
        verdicts = (
            {"explain": [verdict.model_dump(mode="json") for verdict in shown.verdicts]} if explain else {}
        )
        echo_json(shown.result.to_json() | verdicts)
        return
    from prefect_digest.reports.markup import without_images

    click.echo(printable(without_images(shown.markdown) or shown.result.summary_with_failures()))
    for verdict in shown.verdicts:
        click.echo(
            printable(f"{verdict.outcome:<9}  {verdict.title}\n{'':11}{verdict.reason}\n{'':11}{verdict.url}")
        )


@click.command()
@click.argument(
    "folder", metavar="[DIR]", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--port", default=4200, show_default=True, type=click.IntRange(1, 65535), help="The UI's port.")
@click.option(
    "--limit", default=4, show_default=True, type=click.IntRange(1), help="How many runs work at once."
)
def up(folder: Path, port: int, limit: int) -> None:
    """Start Prefect and its UI, and serve a folder's jobs.

    Jobs are the YAML files in DIR and in DIR/flows. If a Prefect server is configured, that one is used.
    """
    from filelock import Timeout

    from prefect_digest import server
    from prefect_digest.jobs.registry import claim_folder, contacts_of
    from prefect_digest.ledger import open_ledger
    from prefect_digest.warm.forking import warm_process

    os.environ.setdefault("PREFECT_WORKER_QUERY_SECONDS", "1")
    with ExitStack() as stack:
        try:
            stack.enter_context(server.up_lock().acquire(timeout=2))
        except Timeout:
            raise DigestError("`prefect-digest up` is already running for this state folder") from None
        ledger = open_ledger()
        server.note_served(folder.resolve())
        jobs, problems = claim_folder(ledger, folder.resolve())
        # A job that has run before is kept, so that its owner hears of it.
        if problems and not jobs and not any(contacts_of(ledger, file) for file in problems):
            raise JobError("\n".join(problems.values()))
        # The form for new briefs is always served.
        needs = {
            "brief",
            *(job.kind for job in jobs.values()),
            *("model" for job in jobs.values() if job.model),
        }
        until_warm = stack.enter_context(warm_process(needs))
        lines = [f"Not served: {problem}" for problem in problems.values()]
        if url := server.configured_url():
            server.check_reachable()
            lines.append(f"Using the Prefect server at {url}")
        else:
            logger.info("Starting the Prefect server")
            lines.append(f"Open {stack.enter_context(server.local_server(port))}")
            chosen = "PREFECT_SERVER_API_AUTH_STRING" in os.environ
            lines.append(
                f"Log in with {'your PREFECT_SERVER_API_AUTH_STRING' if chosen else server.auth_string()}"
            )
        names = ", ".join(job.name for job in jobs.values())
        lines.append(f"Serving {names or 'only the form for new briefs'}. Ctrl-C stops.")
        import anyio

        from prefect_digest.flows.serving import serve

        until_warm()
        gc.set_threshold(50_000)  # The imports are over, and this process lives for months.
        anyio.run(
            serve, ledger, folder.resolve(), jobs, problems, limit, lambda: click.echo("\n".join(lines))
        )
