"""Setting a project up: `init`, `deploy`, `move`, `start-afresh` and `schema`."""

import json
import shlex
from datetime import UTC, datetime
from pathlib import Path

import click

from prefect_digest.cli.common import quieten_prefect
from prefect_digest.errors import DigestError, JobError, NotFound


@click.command()
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--language", type=click.Choice(["en", "zh"]), default="en", help="The sample newsroom's language."
)
@click.option("--next-day", is_flag=True, help="Add the second day's articles to the sample newsroom.")
def init(folder: Path, language: str, next_day: bool) -> None:
    """Write a starter project that runs offline."""
    from prefect_digest import starter
    from prefect_digest.starter.project import write_project

    if next_day:
        starter.next_day(folder / "flows", datetime.now(UTC))
        click.echo(
            "The sample newsroom has published its second day. Run the job again to get only what is new."
        )
        return
    job = shlex.quote(str(write_project(folder, language, datetime.now(UTC))))
    place = "" if folder == Path() else f" {shlex.quote(str(folder))}"
    steps = {
        f"prefect-digest preview {job}": "see the report",
        f"prefect-digest run {job}": "write it, and remember its stories",
        f"prefect-digest init{place} --next-day": "publish a second day, then run again",
        f"prefect-digest up{place}": "schedule and approve in the Prefect UI",
    }
    width = max(map(len, steps))
    click.echo(
        f"Wrote {job}. Next:\n"
        + "\n".join(f"  {command:<{width}}  # {what}" for command, what in steps.items())
    )


@click.command()
@click.argument(
    "folder", metavar="[DIR]", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--pool", default="digest", show_default=True, help="The process work pool, made if need be.")
@click.option(
    "--python", metavar="PROGRAM", help="The workers' Python. Naming it spares each run a second process."
)
def deploy(folder: Path, pool: str, python: str | None) -> None:
    """Deploy a folder's jobs for your own workers."""
    quieten_prefect()
    import anyio

    from prefect_digest.flows import deploying
    from prefect_digest.jobs.registry import claim_folder
    from prefect_digest.ledger import open_ledger

    jobs, problems = claim_folder(open_ledger(), folder.resolve())
    if problems:
        raise JobError("\n".join(problems.values()))
    _need_server()
    variables = {"command": shlex.join([python, "-P", "-m", "prefect.engine"])} if python else {}
    anyio.run(deploying.deploy, pool, jobs, variables, True)
    names = ", ".join(job.name for job in jobs.values())
    click.echo(f"Deployed {names or 'no job file'}. Next: prefect worker start --pool {shlex.quote(pool)}")


def _need_server() -> None:
    from prefect_digest import server

    if not server.configured_url():
        raise DigestError("no Prefect server is configured; set PREFECT_API_URL")
    server.check_reachable()


@click.command("start-afresh")
@click.argument("jobs", metavar="JOB...", nargs=-1, required=True)
def start_afresh(jobs: tuple[str, ...]) -> None:
    """Let jobs whose ledger is lost begin again.

    Their next runs take whichever ledger they find, and tell again whatever it does not remember.
    """
    quieten_prefect()
    from prefect import get_client

    from prefect_digest.flows.continuity import forget_ledger

    _need_server()
    unknown = []
    for job in jobs:
        if forget_ledger(get_client(sync_client=True), job):
            click.echo(f"The next run of '{job}' takes whichever ledger it finds.")
        else:
            unknown.append(job)
    if unknown:
        raise NotFound(f"the Prefect server holds no job to a ledger by the name of {', '.join(unknown)}")


@click.command()
@click.argument("job")
@click.argument("file", type=click.Path(path_type=Path))
def move(job: str, file: Path) -> None:
    """Move or rename a job, with its memory.

    JOB is its name until now. From now on it is FILE, under the name written there.
    """
    from prefect_digest.jobs import registry
    from prefect_digest.ledger import open_ledger

    ledger = open_ledger()
    name = registry.move(ledger, registry.find_name(ledger, job), file)
    click.echo(f"{file} is now the job '{name}', with the memory of '{job}'.")


@click.command()
def schema() -> None:
    """Print the JSON Schema of job files."""
    from prefect_digest.jobs.json_schema import job_schema

    click.echo(json.dumps(job_schema(), indent=2, ensure_ascii=False))
