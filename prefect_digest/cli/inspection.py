"""Seeing what happened: `history`, `trace` and `doctor`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from prefect_digest.cli.common import echo_json, json_option, local_time, printable, quieten_prefect

if TYPE_CHECKING:
    from prefect_digest.trace import Event


@click.command()
@click.argument("job", required=False)
@click.option("--limit", default=20, show_default=True, type=click.IntRange(1), help="How many runs to list.")
@json_option
def history(job: str | None, limit: int, as_json: bool) -> None:
    """List a job's runs, newest first.

    JOB is a name or a file. Without it, each job's last run is listed.
    """
    from prefect_digest.ledger import open_ledger
    from prefect_digest.running.history import past_runs

    listed = past_runs(open_ledger(), job, limit)
    if as_json:
        echo_json([entry.model_dump(mode="json") for entry in listed])
        return
    width = max((len(entry.job) for entry in listed), default=0)
    for entry in listed:
        name = "" if job else f"{entry.job:<{width}}  "
        click.echo(
            printable(
                f"{local_time(entry.started)}  {entry.run_id[:8]}  {name}{entry.status:<17}  {entry.summary}"
            )
        )
    if not listed:
        click.echo("No runs yet.")


@click.command()
@click.argument("run")
@click.option("--replay", is_flag=True, help="Make an agent's reads again, and show which results differ.")
@json_option
def trace(run: str, replay: bool, as_json: bool) -> None:
    """Show one run's timeline.

    RUN is a run's id, the start of one, or a report's id.
    """
    from prefect_digest.ledger import open_ledger
    from prefect_digest.running.history import timeline_of

    entry, events = timeline_of(open_ledger(), run)
    if replay:
        _replay(entry.job, entry.run_id, as_json)
        return
    if as_json:
        timeline = [asdict(event) | {"at": event.at.isoformat()} for event in events]
        echo_json(entry.model_dump(mode="json") | {"events": timeline})
        return
    click.echo(printable(f"Run {entry.run_id} of {entry.job}, {local_time(entry.started)}: {entry.summary}"))
    for event in events:
        click.echo(printable(_line(event)))


def _replay(job: str, run_id: str, as_json: bool) -> None:
    from prefect_digest.agents.replay import replay
    from prefect_digest.ledger import open_ledger

    steps = replay(open_ledger(), job, run_id)
    if as_json:
        echo_json({"run_id": run_id, "job": job, "steps": [step.model_dump() for step in steps]})
        return
    for step in steps:
        click.echo(printable("\n         ".join([f"{step.result:<7}  {step.id}", *step.detail])))
    made = [step.result for step in steps if step.result != "not run"]
    click.echo(f"Made {len(made)} of {len(steps)} calls again. Results that differ: {made.count('differs')}.")


def _line(event: "Event") -> str:
    details = [
        f"{event.size:,} bytes" if event.size else "",
        f"retry {event.retries}" if event.retries else "",
        f"{event.input_tokens:,} tokens in, {event.output_tokens:,} out" if event.input_tokens else "",
    ]
    shown = ", ".join(filter(None, details))
    return (
        f"{event.at.astimezone():%m-%d %H:%M:%S.%f}"[:-3]
        + f" {event.seconds:6.2f}s  {event.kind:<8}  {event.name}: {event.outcome}"
        + (f" ({shown})" if shown else "")
    )


@click.command()
@click.argument("targets", metavar="[JOB|DIR]...", nargs=-1, type=click.Path(path_type=Path))
@json_option
def doctor(targets: tuple[Path, ...], as_json: bool) -> None:
    """Check sources, model, channels and stores.

    JOB is a file or a name. Sends nothing. With no argument it checks the jobs in this folder.
    """
    quieten_prefect()
    from prefect_digest.running.doctor import examine

    findings = []
    for finding in examine(targets or (Path(),)):
        findings.append(finding)
        if not as_json:
            click.echo(
                printable(
                    f"{finding.verdict:<7}  {finding.subject}"
                    + (f": {finding.detail}" if finding.detail else "")
                )
            )
    if as_json:
        echo_json([finding.model_dump() for finding in findings])
    raise click.exceptions.Exit(int(any(finding.verdict == "problem" for finding in findings)))
