"""The `prefect-digest` command. Commands import what they need when called, so that `--help` is quick."""

import atexit
import errno
import gc
import io
import logging
import os
import sys
from typing import Any

import click

from prefect_digest.cli import approval, backup, inspection, project, running
from prefect_digest.cli.ask import ask
from prefect_digest.cli.common import exit_status
from prefect_digest.cli.memory import memory
from prefect_digest.cli.read import read
from prefect_digest.errors import DigestError
from prefect_digest.secrets import redact

_ENVIRONMENT = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    # Only a server that we start reads this. By default, any web page could call it.
    "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": "http://127.0.0.1",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DigestError as error:
            click.echo(f"Error: {redact(str(error))}", err=True)
            ctx.exit(exit_status(error))
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            click.echo(f"Error: a disk is full ({error}); make room and try again", err=True)
            ctx.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="prefect-digest")
def main() -> None:
    """Reports on Prefect: only what is new, every claim sourced, nothing sent unapproved or twice."""
    from prefect_digest.server import find_server

    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    find_server()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # Most of a short command is imports, whose objects the collector would scan again and again for nothing.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # The threads that feed parsers and the embedding model need the GIL briefly but often.
    sys.setswitchinterval(0.001)
    progress = logging.getLogger("prefect_digest")
    progress.setLevel(logging.INFO)
    progress.propagate = False
    progress.handlers = [logging.StreamHandler(sys.stderr)]


for command in (
    project.init,
    running.preview,
    running.run,
    running.up,
    ask,
    approval.pending,
    approval.approve,
    approval.reject,
    approval.resolve,
    read,
    memory,
    inspection.history,
    inspection.trace,
    inspection.doctor,
    project.deploy,
    project.move,
    project.start_afresh,
    backup.backup,
    backup.restore,
    project.schema,
):
    main.add_command(command)
