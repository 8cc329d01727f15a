"""`prefect-digest memory`: look into what a job has learnt, steer it, move it or clear it."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TextIO

import click

from prefect_digest.cli.common import echo_json, json_option, moment_of, printable
from prefect_digest.errors import DigestError

if TYPE_CHECKING:
    from prefect_digest.memory import Memory

job_argument = click.argument("job")
reader_option = click.option(
    "--reader", metavar="NAME", help="A reader with a memory and taste of their own."
)


def _open(job: str, reader: str | None = None) -> "Memory":
    from prefect_digest.jobs.registry import find_job
    from prefect_digest.ledger import open_ledger
    from prefect_digest.memory import Memory

    return Memory(find_job(open_ledger(), job), reader)


def _say(text: str) -> None:
    click.echo(printable(text))


@click.group()
def memory() -> None:
    """Search, steer, move or clear what a job remembers.

    JOB is a job's name or file.
    """


@memory.command()
@job_argument
@click.argument("query", nargs=-1, required=True)
@click.option(
    "-n", "--count", type=click.IntRange(1, 1000), default=10, show_default=True, help="At most so many."
)
@click.option("--as-of", metavar="TIME", help="Count ages from this time.")
@reader_option
@json_option
def search(
    job: str, query: tuple[str, ...], count: int, as_of: str | None, reader: str | None, as_json: bool
) -> None:
    """What did we learn about this?"""
    opened = _open(job, reader)
    found = opened.recall(" ".join(query), count, now=moment_of(as_of, opened.job.zone))
    if as_json:
        echo_json([each.model_dump(mode="json") for each in found])
        return
    for each in found:
        lines = [each.title, *([] if each.text == each.title else [each.text])] if each.title else [each.text]
        lines.append(f"{each.source} (confidence {each.confidence:.2f}, id {each.id})".strip())
        _say(f"{each.at.astimezone(opened.job.zone).date()}  " + f"\n{' ' * 12}".join(lines))
    if not found:
        _say(f"{opened.job.name} remembers nothing about that.")


@memory.command()
@job_argument
@json_option
def stats(job: str, as_json: bool) -> None:
    """Show how much a job remembers."""
    opened = _open(job)
    held = opened.stats()
    if as_json:
        echo_json(held.model_dump(mode="json"))
        return
    span = f", from {held.oldest.date()} to {held.newest.date()}" if held.oldest and held.newest else ""
    state = (
        "up to date" if held.index_is_current else "behind the ledger until the next run or `memory rebuild`"
    )
    rows = {
        "Items seen": held.items_seen,
        "Articles kept": held.articles,
        "Stories": ", ".join(f"{count} {standing}" for standing, count in sorted(held.stories.items())) or 0,
        "Conclusions": f"{held.conclusions}{span}",
        "Feedback": held.feedback,
        "Preferences": held.preferences,
        "Readers": ", ".join(held.readers),
        "Shared with": ", ".join(held.shared_with),
        "Embedding model": held.embedding_model,
        "Index": f"{held.index_bytes / 1e6:.1f} MB, {state}",
    }
    _say("\n".join(f"{name:17}{value}" for name, value in rows.items() if value != ""))


@memory.command()
@job_argument
@click.argument("direction", metavar="more|less", type=click.Choice(["more", "less"], case_sensitive=False))
@click.argument("about", nargs=-1, required=True)
@reader_option
def feedback(
    job: str, direction: Literal["more", "less"], about: tuple[str, ...], reader: str | None
) -> None:
    """Ask for more or less like this.

    ABOUT is an article's link, a story's id or any words. Stories like it move up or down; none is hidden.
    """
    subject = _open(job, reader).feedback(direction, " ".join(about))
    _say(f'Stories like "{subject}" will rank {"higher" if direction == "more" else "lower"}.')


@memory.command()
@job_argument
@click.argument("name", required=False)
@click.argument("value", nargs=-1)
@reader_option
@json_option
def prefer(job: str, name: str | None, value: tuple[str, ...], reader: str | None, as_json: bool) -> None:
    """State a preference, such as `style "short bullets"`, and list them.

    It replaces any older one of that NAME. An empty VALUE ("") withdraws it.
    """
    if name is not None and not value:
        raise click.UsageError(f'give {name} a value, or "" to withdraw it')
    opened = _open(job, reader)
    if name is not None:
        opened.prefer(name, " ".join(value))
    stated = opened.preferences()
    if as_json:
        echo_json(stated)
    else:
        _say("\n".join(f"{name}: {value}" for name, value in stated.items()) or "No preferences are stated.")


@memory.command()
@job_argument
@click.option("--id", "id", metavar="ID", help="Only this conclusion, as `memory search` shows it.")
@click.option("--reader", metavar="NAME", help="Only what this reader stored.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
def forget(job: str, id: str | None, reader: str | None, yes: bool) -> None:
    """Clear a job's memory, so that it starts again."""
    opened = _open(job)
    name = opened.job.name
    whole = id is None and reader is None
    if whole and not yes and sys.stdin.isatty():
        click.confirm(
            f"Forget all that {name} has seen and told? Its next report will repeat stories.", abort=True
        )
    opened.forget(id, reader=reader)
    _say(f"{name} has forgotten everything. Its next run is as its first." if whole else "Forgotten.")


@memory.command()
@job_argument
@click.argument("file", type=click.File("w", encoding="utf-8", lazy=True), default="-")
@click.option("--reader", metavar="NAME", help="Only what this reader stored.")
def export(job: str, file: TextIO, reader: str | None) -> None:
    """Write a job's memory as JSON Lines, to FILE or standard output."""
    if Path(file.name).suffix.lower() in (".yaml", ".yml"):
        raise click.UsageError(f"{file.name} is named like a job file; export to one such as memory.jsonl")
    lines = _open(job).export(reader=reader)
    file.writelines(f"{line}\n" for line in lines)


@memory.command("import")
@job_argument
@click.argument("file", type=click.File(encoding="utf-8-sig"))
@reader_option
def import_(job: str, file: TextIO, reader: str | None) -> None:
    """Add an exported memory, or lines such as {"text": "..."}, to a job's."""
    opened = _open(job, reader)
    try:
        count = opened.import_lines(file)
    except UnicodeDecodeError:
        raise DigestError(f"nothing was imported: {Path(file.name).name} is not UTF-8 text") from None
    _say(f"Read {count} {'line' if count == 1 else 'lines'} into the memory of {opened.job.name}.")
    oldest, retention = opened.stats().oldest, opened.job.memory.retention
    if oldest and datetime.now(UTC) - oldest > retention:
        _say(
            f"Its conclusions go back to {oldest.date()}. The next run deletes those older than "
            f"{retention.days} days, unless you raise memory.retention."
        )


@memory.command()
@job_argument
def rebuild(job: str) -> None:
    """Build a job's Chroma index again from the ledger."""
    opened = _open(job)
    opened.rebuild()
    _say(f"Indexed {opened.stats().conclusions} conclusions.")
