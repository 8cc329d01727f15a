"""Running Jinja2 templates, ours and users', in one sandbox."""

import re
import traceback
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from jinja2 import PackageLoader, StrictUndefined, Template, TemplateError, TemplateSyntaxError, meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from prefect_digest.errors import DigestError
from prefect_digest.jobs.spec import unknown
from prefect_digest.records import Claim, Earlier, Exhibit, Failure, Item, Report, Story, Telling
from prefect_digest.reports.exhibits import Named
from prefect_digest.reports.settings import BUILT_IN_TEMPLATES, ReportSettings
from prefect_digest.reports.view import variables

SECTION_MARK = "\x1e"
"""Opens a line that starts a chat section. Escaping removes it from all fetched text."""
_LARGEST_TEMPLATE = 1_000_000
_USERS_TEMPLATE = "<template>"


class _Sandbox(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, Named) and (attribute in obj or not hasattr(obj, attribute)):
            return self.getitem(obj, attribute)
        return super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        found = super().getitem(obj, argument)
        if isinstance(obj, Named) and isinstance(found, StrictUndefined):
            return self.undefined(unknown("name", str(argument), obj))
        return found


class _NeedsData(Exception):
    """The trial has come to a value whose type only a run can tell."""


class _AnyRow(Named):
    def __missing__(self, column: str) -> NoReturn:
        raise _NeedsData


class _AnyStep(Named):
    def __missing__(self, step: str) -> Any:
        return self["step"]


@cache
def environment() -> ImmutableSandboxedEnvironment:
    """A template can include or extend the built-in ones, and no other file."""
    sandbox = _Sandbox(
        loader=PackageLoader("prefect_digest.reports"),
        undefined=StrictUndefined,
        autoescape=lambda name: bool(name and not name.endswith(".md.j2")),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    sandbox.globals["section"] = lambda stories=0: f"{SECTION_MARK}{int(stories)}"
    return sandbox


def _source(path: str) -> str:
    try:
        if Path(path).stat().st_size > _LARGEST_TEMPLATE:
            raise DigestError(f"the template {path} is larger than 1 MB")
        return Path(path).read_text("utf-8-sig")
    except OSError as error:
        raise DigestError(f"the template {path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise DigestError(f"the template {path} is not UTF-8; save it in that encoding") from None


def _compile(path: str) -> Template:
    try:
        return environment().from_string(_source(path))
    except TemplateSyntaxError as error:
        raise DigestError(f"the template {path}, line {error.lineno}: {error.message}") from None


def fill(layout: str, names: dict[str, Any]) -> str:
    """Run the built-in template of that name, or the user's at that path."""
    if layout in (*BUILT_IN_TEMPLATES, "action"):
        return environment().get_template(f"{layout}.md.j2").render(names)
    try:
        return _compile(layout).render(names)
    except (TemplateError, ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == _USERS_TEMPLATE]
        cause = str(error).replace("View object", "")
        cause = re.sub(r"prefect_digest\.reports\.\w+\.", "", cause)
        raise DigestError(
            f"the template {layout}{''.join(lines[-1:])}: {cause} ({type(error).__name__})"
        ) from None


def try_out(path: str) -> None:
    """Raise `DigestError` for whatever is wrong with a user's template that can be known before a run."""
    _compile(path)
    names = variables(ReportSettings(name="trial"), _trial_report(), "file")
    rows = [_AnyRow()] * 1000
    exhibit = replace(names["exhibits"][0], rows=rows, data=rows, values=_AnyRow())
    names |= {"exhibits": [exhibit] * 100, "steps": _AnyStep(step=exhibit)}
    known = names.keys() | environment().globals.keys()
    tree = environment().parse(_source(path))
    assigned = {node.name for node in tree.find_all(nodes.Name) if node.ctx != "load"}
    if strangers := meta.find_undeclared_variables(tree) - known - assigned:
        raise DigestError(f"the template {path}: {unknown('name', min(strangers), known)}")
    with suppress(_NeedsData):
        fill(path, names)


def steps_named(path: str) -> set[str]:
    """The step ids that a user's template asks `steps` for."""
    named = set()
    for node in environment().parse(_source(path)).find_all((nodes.Getattr, nodes.Getitem)):
        match node:
            case nodes.Getattr(node=nodes.Name(name="steps"), attr=step) if not hasattr(dict, step):
                named.add(step)
            case nodes.Getitem(node=nodes.Name(name="steps"), arg=nodes.Const(value=step)):
                named.add(str(step))
    return named


def _trial_report() -> Report:
    """A report with some of everything, so that a trial takes most branches of a template."""
    at = datetime(2030, 1, 1, 8, tzinfo=UTC)
    items = [Item(url=f"https://{host}.example/", title="Title", published=at) for host in "abc"]
    claims = [
        Claim(text="Text.", quote="Text.", url=items[0].url, published=at, disputed=number > 4)
        for number in range(7)
    ]
    stories = [
        Story(
            id=str(number),
            kind="update" if number % 2 else "new",
            title="Title",
            items=items,
            earlier=Earlier(text="Text.", told_at=at) if number % 2 else None,
            featured=number < 12,
            claims=claims,
            summary=claims[0],
            comment="Text.",
            tellings=[Telling(at=at, kind="new"), Telling(at=at, kind="update")],
        )
        for number in range(14)
    ]
    failures = [Failure(source="Source", error="Error")]
    exhibit = Exhibit(title="Title", text="Text.", columns=list("abcdefgh"), rows=[[1] * 8], stale_since=at)
    return Report(
        id="0",
        job="trial",
        created=at,
        since=at,
        stories=stories,
        failures=failures,
        note="Text.",
        exhibits=[exhibit],
        alert="started",
        outcome="partial",
    )
