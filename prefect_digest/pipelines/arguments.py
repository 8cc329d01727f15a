"""`{{ expression }}` in a card's arguments. What it gives is only ever a value."""

import re
from collections.abc import Callable, Mapping
from datetime import date, timedelta
from pathlib import Path
from typing import Any, Literal, get_args
from urllib.parse import quote

from pydantic import BaseModel, SecretStr, ValidationError

from prefect_digest import secrets
from prefect_digest.jobs.loading import describe
from prefect_digest.jobs.spec import Spec, key_of
from prefect_digest.pipelines.expressions import as_text
from prefect_digest.text import strings_in
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.tool import Tool

Place = Literal["text", "path", "url", "pattern", "sql", "fixed"]

# Braces in an expression stand only in quotes, as in {{ '{{' }}.
_SLOT = re.compile(r"\{\{((?:'[^']{0,500}'|[^{}])*+)\}\}")
_PLACES: dict[str, Place] = {
    **dict.fromkeys(("path", "paths", "file", "files", "folder"), "path"),
    **dict.fromkeys(("url", "urls"), "url"),
    **dict.fromkeys(("pattern", "patterns"), "pattern"),
    **dict.fromkeys(("query", "sql"), "sql"),
    **dict.fromkeys(("connector", "target", "sources"), "fixed"),
}
# Where a tool's key, of its arguments or of a mapping within them, says something else than `_PLACES`.
_OWN_PLACES: dict[tuple[str, str], Place] = {
    ("web_search", "query"): "text",
    ("recall", "query"): "text",
    ("scan_log", "ignore"): "pattern",
    ("validate", "pattern"): "pattern",
}
_PAST_THE_HOST = re.compile(r"(?i)(https?://[^/?#]+|\$\{\w+\}[^/?#]*)[/?]")
# A noncharacter, which keeps a value's `${NAME}` from being filled in and is then taken out.
_GUARD = "\ufdd0"


def can_contain(annotation: Any, wanted: type, seen: tuple[type, ...] = ()) -> bool:
    """Whether a value of this type can have one of the `wanted` type anywhere in it."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel) and annotation not in seen:
        return any(
            can_contain(it.annotation, wanted, (*seen, annotation)) for it in annotation.model_fields.values()
        )
    return annotation is wanted or any(can_contain(each, wanted, seen) for each in get_args(annotation))


def masked(value: Any) -> Any:
    """Without any text that may be a typed secret. One that names a `${SECRET}` is not."""
    return _mapped(value, lambda text: text if secrets.REFERENCE.search(text) else secrets.MASK)


def _place_of(tool: Tool, key: str) -> Place:
    fields = tool.arguments.model_fields
    if key_of(key) in fields and can_contain(fields[key_of(key)].annotation, Path):
        return "path"
    if key_of(key) == "url" and "connector" in fields:  # A database's.
        return "fixed"
    return _OWN_PLACES.get((tool.name, key_of(key))) or _PLACES.get(key_of(key), "text")


def _mapped(value: Any, change: Callable[[str], Any]) -> Any:
    match value:
        case str():
            return change(value)
        case list():
            return [_mapped(each, change) for each in value]
        case dict():
            return {key: _mapped(each, change) for key, each in value.items()}
        case SecretStr():
            return SecretStr(change(value.get_secret_value()))
        case BaseModel():
            changed = {name: new for name, old in value if (new := _mapped(old, change)) != old}
            return value.model_copy(update=changed) if changed else value
    return value


def expressions_in(value: Any) -> list[str]:
    return [slot.strip() for text in strings_in(value) for slot in _SLOT.findall(text)]


def _place_within(text: str, place: Place) -> Place:
    return "url" if place == "text" and re.fullmatch(r"(?i)https?://\S+", _SLOT.sub("x", text)) else place


def _check_place(key: str, text: str, place: Place) -> None:
    before, *slots = _SLOT.split(text)
    if slots and place == "sql":
        raise ValueError(
            f"with.{key}: a value cannot be written into SQL; name it in `params`, which are bound"
        )
    if slots and place == "fixed":
        raise ValueError(f"with.{key}: this cannot depend on a value; write it out")
    if slots and _place_within(text, place) == "url" and not _PAST_THE_HOST.match(before):
        raise ValueError(f"with.{key}: a value can stand only in the path or query of an address")


def check(tool: Tool, written: Mapping[str, Any], context: Any) -> None:
    """Raises `ValueError` for whatever is wrong that does not depend on a run's values."""
    for key, value in written.items():
        for text in strings_in(value):
            _check_place(key, text, _place_of(tool, key))
    varying = {key_of(key) for key, value in written.items() if expressions_in(value)}
    try:
        tool.arguments.model_validate(_mapped(dict(written), lambda it: _SLOT.sub("1", it)), context=context)
    except ValidationError as error:
        certain = [each for each in error.errors() if not varying.intersection(each["loc"][:1])]
        if certain:
            raise ValueError(
                "; ".join(describe(each | {"loc": ("with", *each["loc"])}) for each in certain[:5])
            ) from None


def _escaped(value: Any, place: Place, expression: str) -> str:
    text = as_text(value)
    if place in ("path", "url") and text and not text.strip("."):
        raise ToolError(f"{expression} is '{text}', which would lead out of its folder")
    if place == "path" and (not text or re.search(r"[/\\*?\[\x00-\x1f]|^~|\$\{", text)):
        raise ToolError(f"{expression} is {text[:80]!r}, which cannot be part of a file's name")
    return quote(text, safe="") if place == "url" else re.escape(text) if place == "pattern" else text


def _guarded(pieces: list[str]) -> str:
    """Join written text and values, which alternate. Only a reference that was written stays one."""
    joined, written, start = "".join(pieces), set(), 0
    for number, piece in enumerate(pieces):
        if number % 2 == 0:
            written |= {start + found.start() for found in secrets.REFERENCE.finditer(piece)}
        start += len(piece)
    return secrets.REFERENCE.sub(
        lambda it: it[0] if it.start() in written else f"${_GUARD}{it[0][1:]}", joined
    )


def _filled(text: str, place: Place, value_of: Callable[[str], Any]) -> Any:
    pieces, place = _SLOT.split(text), _place_within(text, place)
    expressions = [each.strip() for each in pieces[1::2]]
    values = [value_of(each) for each in expressions]
    if place == "text" and pieces[::2] == ["", ""] and not isinstance(values[0], str | date):
        return (
            values[0]
            if isinstance(values[0], timedelta)
            else _mapped(values[0], lambda it: _guarded(["", it]))
        )
    pieces[1::2] = [_escaped(value, place, each) for value, each in zip(values, expressions, strict=True)]
    return _guarded(pieces)


def bind(
    tool: Tool, written: Mapping[str, Any], folder: Path, value_of: Callable[[str], Any]
) -> tuple[BaseModel, dict[str, Any]]:
    """The arguments ready to use, and as they may be shown."""

    def fill(key: str, value: Any, inner_key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: fill(key, each, name) for name, each in value.items()}
        place = _OWN_PLACES.get((tool.name, key_of(inner_key))) or _place_of(tool, key)
        return _mapped(value, lambda text: _filled(text, place, value_of))

    try:
        arguments = tool.arguments.model_validate(
            {key: fill(key, value) for key, value in written.items()}, context={"folder": folder}
        )
    except ValidationError as error:
        raise ToolError("; ".join(map(describe, error.errors()[:5]))) from None
    shown = _mapped(arguments.model_dump(mode="json", by_alias=True, exclude_unset=True), _unguarded)
    return _mapped(arguments.resolved() if isinstance(arguments, Spec) else arguments, _unguarded), shown


def _unguarded(text: str) -> str:
    return text.replace(_GUARD, "")
