"""Runs the evaluation set on a model, and prints its pass rate, steps and tokens."""

import logging
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click

from benchmarks.evaluation import scores
from benchmarks.evaluation.task import all_tasks
from tests.support.prefect_server import prefect_server

IDLE_SCRIPT = ["Done. Everything that you asked for has been taken care of."]


@click.command()
@click.argument("picks", nargs=-1)
@click.option(
    "--model", help="As provider:name. Left out: each task's script, which tests only the machinery."
)
@click.option("--idle", is_flag=True, help="Use a model that does nothing and says that it is done.")
@click.option("--list", "only_list", is_flag=True, help="Name the tasks, and run none.")
def main(picks, model, idle, only_list):
    """Run the tasks that any of PICKS names, or all. The exit status is 1 if one fails.

    A pick is a task's id or its first word, typical, edge, hostile, en, zh, agent or ask.
    Joined by commas, as in edge,zh,ask, all must fit.
    """
    tasks = all_tasks()
    picked = {
        pick: [each.id for each in tasks if all(map(each.is_picked_by, pick.split(",")))] for pick in picks
    }
    if unknown := [pick for pick, ids in picked.items() if not ids]:
        raise click.UsageError(f"no task fits {unknown[0]}; see --list")
    if model and idle:
        raise click.UsageError("give --model or --idle")
    tasks = [each for each in tasks if not picks or any(each.id in ids for ids in picked.values())]
    if only_list:
        click.echo("\n".join(f"{each.id:<32} {each.group:<8} {each.language} {each.kind}" for each in tasks))
        return
    tasks = [each.model_copy(update={"script": IDLE_SCRIPT}) if idle else each for each in tasks]
    verdicts = _attempt_all(tasks, model)
    click.echo("\n".join(["", *scores.table(verdicts)]))
    if not (model or idle):
        click.echo("\nThe answers were scripted: this tests the machinery, not a model's judgement.")
    sys.exit(any(verdict.faults for verdict in verdicts))


def _isolate(home):
    """Before Prefect is imported: the user's own server must not get these jobs."""
    for name in [name for name in os.environ if name.startswith("PREFECT_")]:
        del os.environ[name]
    os.environ.update(
        PREFECT_HOME=str(home), DO_NOT_TRACK="1", PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="CRITICAL"
    )
    logging.getLogger("prefect_digest").propagate = False
    logging.getLogger("prefect_digest").addHandler(logging.NullHandler())


def _attempt_all(tasks, model):
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        _isolate(home)
        if any(task.kind == "ask" for task in tasks):
            from prefect_digest.server import drain

            os.environ["PREFECT_API_URL"] = stack.enter_context(prefect_server(home))
            stack.callback(drain)
        from benchmarks.evaluation.trial import attempt

        verdicts = []
        for task in tasks:
            verdicts.append(attempt(task, model))
            click.echo("\n".join(scores.lines_of(verdicts[-1])))
        return verdicts


if __name__ == "__main__":
    main()
