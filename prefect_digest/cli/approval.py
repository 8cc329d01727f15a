"""The gate from a terminal: `pending`, `approve`, `reject` and `resolve`."""

import getpass
import socket
import sys
from contextlib import redirect_stdout
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal, cast

import click

from prefect_digest.cli.common import (
    echo_json,
    failure_as_result,
    finish,
    json_option,
    local_time,
    printable,
    quieten_prefect,
)
from prefect_digest.errors import DecisionRefused, JobError, MissingSecret, NotFound

if TYPE_CHECKING:
    from prefect_digest.ledger.drafts import Draft
    from prefect_digest.running.results import Result

Choice = Literal["approve", "reject", "later"]
id_argument = click.argument("report_id", metavar="ID")
drop_option = click.option(
    "--drop",
    multiple=True,
    metavar="STORY",
    help="Leave out a story for good, by its number or id. Repeatable.",
)


def _whoami() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        user = "someone"
    return f"{user} on {socket.gethostname()}"


@click.command()
@json_option
def pending(as_json: bool) -> None:
    """List the drafts and deliveries that wait."""
    quieten_prefect()
    from prefect_digest.flows import desk

    waiting, unsent = desk.pending()
    if as_json:
        drafts = [_as_json(draft) for draft in waiting]
        fields = {"job", "channel", "label", "state", "error"}
        deliveries = [
            {"id": part.message_id} | part.model_dump(mode="json", include=fields) for part in unsent
        ]
        echo_json({"drafts": drafts, "deliveries": deliveries})
        return
    for draft in waiting:
        click.echo(printable(_described(draft)) + "\n")
    for part in unsent:
        state, remedy = {
            "unknown": ("may or may not have reached", f"resolve {part.message_id} --arrived | --send-again"),
            "refused": ("was refused by", f"resolve {part.message_id} --send-again | --give-up"),
        }.get(part.state, ("is still owed to", "run, on the job's file, tries again"))
        click.echo(printable(f"{part.message_id}  {part.job}  {state} {part.label}: {part.error}"))
        click.echo(f"  prefect-digest {remedy}\n")
    click.echo(
        "Decide with: prefect-digest approve ID | reject ID [--later]"
        if waiting
        else "No draft waits for approval."
    )


def _as_json(draft: "Draft") -> dict[str, object]:
    return draft.model_dump(mode="json", include={"id", "job", "run_id", "path", "expires_at"}) | {
        "confidence": draft.confidence.value,
        "recipients": [recipient.label for recipient in draft.recipients],
        "stories": [{"id": story.id, "title": story.title} for story in draft.report.stories],
        "action": draft.report.action and draft.report.action.model_dump(mode="json", exclude={"outgoing"}),
    }


def _heading(draft: "Draft") -> str:
    return f"{draft.id}  {draft.job}  expires {local_time(draft.expires_at)}"


def _described(draft: "Draft") -> str:
    if action := draft.report.action:
        details = [action.reason and f"The agent's reason: {action.reason}", action.why_a_person]
        to = "; ".join(recipient.label for recipient in draft.recipients)
        lines = [*draft.report.headlines, *details, to and f"To: {to}", f"Read it: {draft.path}"]
        return "\n  ".join([_heading(draft), *filter(None, lines)])
    featured = [story for story in draft.report.stories if story.featured]
    listed = len(draft.report.stories) - len(featured)
    return "\n".join(
        [
            _heading(draft),
            *(f"  - {exhibit.title}" for exhibit in draft.report.exhibits),
            *(f"  {number:>2}. {story.title}" for number, story in enumerate(featured, 1)),
            *([f"      and {listed} more"] if listed else []),
            f"  To: {'; '.join(recipient.label for recipient in draft.recipients) or 'the report file only'}",
            f"  Confidence {draft.confidence}",
            f"  Read it: {draft.path}",
        ]
    )


@click.command()
@id_argument
@drop_option
@click.option("--note", default="", help="A note for readers, shown at the top of the report.")
@json_option
def approve(report_id: str, drop: tuple[str, ...], note: str, as_json: bool) -> None:
    """Approve a draft, and send it."""
    _decide_and_exit(report_id, "approve", drop, note, as_json)


@click.command()
@id_argument
@click.option("--later", is_flag=True, help="Keep its stories for the next report.")
@drop_option
@json_option
def reject(report_id: str, later: bool, drop: tuple[str, ...], as_json: bool) -> None:
    """Discard a draft's stories, or put them off."""
    _decide_and_exit(report_id, "later" if later else "reject", drop, "", as_json)


def _decide_and_exit(report_id: str, choice: Choice, drop: tuple[str, ...], note: str, as_json: bool) -> None:
    quieten_prefect()
    with failure_as_result(as_json):
        result, taken = _decide(report_id, choice, drop, note)
    finish(result, as_json, None if taken else 1)


def _decide(
    report_id: str, choice: Choice, drop: tuple[str, ...] = (), note: str = ""
) -> tuple["Result", bool]:
    """Where the report stands afterwards, and whether this decision was the one taken."""
    from prefect_digest.delivery.gate import reload
    from prefect_digest.flows import desk
    from prefect_digest.ledger import open_ledger
    from prefect_digest.ledger.drafts import Decision
    from prefect_digest.records import Failure
    from prefect_digest.running.results import explain, result_of, standing_of

    ledger = open_ledger()
    draft = reload(ledger, report_id)
    if len(note) > Decision.LONGEST_NOTE:
        raise JobError(f"--note: at most {Decision.LONGEST_NOTE} characters")
    decision = Decision(
        choice=choice, by=_whoami(), at=datetime.now(UTC), dropped=_story_ids(draft, drop), note=note.strip()
    )
    try:
        with redirect_stdout(sys.stderr):
            decided = desk.carry_out(ledger, draft, decision)
        return standing_of(ledger, decided.run_id) or result_of(ledger, decided), True
    except (DecisionRefused, MissingSecret) as error:
        click.echo(f"Not done: {explain(error)}", err=True)
        refusal = Failure(source="approval", error=explain(error))
        return result_of(ledger, reload(ledger, report_id)).with_failures(refusal), False


def _story_ids(draft: "Draft", typed: tuple[str, ...]) -> list[str]:
    ids = [story.id for story in draft.report.stories]
    known = {str(number): id for number, id in enumerate(ids, 1)} | {id: id for id in ids}
    names = [name for each in typed for name in each.replace(",", " ").split()]
    if wrong := [name for name in names if name not in known]:
        raise NotFound(
            f"--drop: report {draft.id} has no story '{wrong[0]}'; its stories are 1 to {len(ids)}"
        )
    return list(dict.fromkeys(known[name] for name in names))


def decide_on_terminal(result: "Result") -> "Result":
    """If a person is at the terminal, have them decide each time that the run comes to the gate."""
    while (
        result.status == "awaiting_approval" and result.report and sys.stdin.isatty() and sys.stderr.isatty()
    ):
        if (decided := _ask_about(result.report.id)) is None:
            break
        result = decided
    return result


def _ask_about(report_id: str) -> "Result | None":
    """Show a draft and take a decision. None if it is left waiting."""
    from prefect_digest.delivery.gate import reload
    from prefect_digest.ledger import open_ledger
    from prefect_digest.reports.markup import without_images

    draft = reload(open_ledger(), report_id)
    click.echo(printable(f"\n{without_images(draft.message.markdown)}\n{_described(draft)}\n"), err=True)
    choices = click.Choice(["approve", "reject", "later", "wait"], case_sensitive=False)
    choice = click.prompt(
        "Do it?" if draft.is_for_its_run else "Send it?", type=choices, default="wait", err=True
    )
    return None if choice == "wait" else _decide(report_id, cast(Choice, choice))[0]


@click.command()
@id_argument
@click.option("--arrived", "answer", flag_value="it arrived", help="It is there; send nothing.")
@click.option("--send-again", "answer", flag_value="send again", help="It is not there; send it.")
@click.option("--give-up", "answer", flag_value="give up", help="It is not there; leave it unsent.")
@click.option("--channel", help="Which channel, if more than one is in doubt.")
@json_option
def resolve(
    report_id: str,
    answer: Literal["it arrived", "send again", "give up"] | None,
    channel: str | None,
    as_json: bool,
) -> None:
    """Settle a send that is unknown or was refused."""
    quieten_prefect()
    from prefect_digest.flows import desk

    with failure_as_result(as_json):
        if not answer:
            raise JobError("say --arrived, --send-again or --give-up")
        result = desk.resolve(report_id, answer, channel, _whoami())
    finish(result, as_json)
