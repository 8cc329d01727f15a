"""`backup` and `restore`."""

from pathlib import Path

import click

from prefect_digest.cli.common import quieten_prefect
from prefect_digest.errors import DigestError


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Save the ledger, reports and step outputs.

    FILE is a zip file to write. Runs may go on meanwhile.
    """
    quieten_prefect()
    from zipfile import is_zipfile

    from prefect_digest.ledger import open_ledger
    from prefect_digest.running.backup import back_up

    if file.exists() and file.stat().st_size and not is_zipfile(file):
        raise DigestError(f"{file} exists and is no backup; name another file")
    click.echo(f"Wrote {file} ({back_up(open_ledger(), file)}).")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Discard what the ledger holds now.")
def restore(file: Path, replace: bool) -> None:
    """Bring a backup back, on either database."""
    quieten_prefect()
    from prefect_digest.ledger import open_ledger
    from prefect_digest.running import backup

    click.echo(f"Restored {file} ({backup.restore(open_ledger(), file, replace=replace)}).")
    click.echo("It knows nothing of what was sent after it was made, so the next reports may repeat that.")
