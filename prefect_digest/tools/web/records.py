"""Finding the records in a JSON reply, and making rows of them."""

import re
from typing import Any

from prefect_digest.jobs.spec import unknown
from prefect_digest.sources.service import complaint
from prefect_digest.tools.errors import ToolError

WHOLE = "."
MISSING: Any = object()
_MOST_COLUMNS = 1000
_DEEPEST = 20
_USUAL = ("data", "items", "results", "records", "value", "rows", "entries")
_ABOUT_THE_REPLY = ("errors", "warnings", "links", "messages")


def value_at(reply: Any, path: str) -> Any:
    """What a path such as `data.items` or `data.-1.id` leads to, or else `MISSING`."""
    path = path.removeprefix("$").strip(".")
    while path:
        if isinstance(reply, dict) and path in reply:  # A key may hold dots, as @odata.nextLink does.
            return reply[path]
        step, _, path = path.partition(".")
        if (
            isinstance(reply, list)
            and re.fullmatch(r"-?[0-9]{1,9}", step)
            and -len(reply) <= int(step) < len(reply)
        ):
            reply = reply[int(step)]
        elif isinstance(reply, dict) and step in reply:
            reply = reply[step]
        else:
            return MISSING
    return reply


def refuse_errors(reply: Any) -> None:
    """Some services answer 200 and state their error in the body, at times beside a part of the data."""
    if not isinstance(reply, dict):
        return
    errors = reply.get("errors")
    if errors and isinstance(errors, list):
        said = complaint(errors[0]) or str(errors[0])
    elif (reply.get("error") and isinstance(reply["error"], str | dict | bool)) or reply.get(
        "success"
    ) is False:
        said = complaint({name: value for name, value in reply.items() if value is not True})
    else:
        return
    raise ToolError(f"the reply states an error: {said[:200] or 'no reason given'}")


def guess_path(reply: Any) -> str:
    """Where the records are, if the job does not say."""
    if not isinstance(reply, dict) or "id" in reply:
        return WHOLE
    lists = [
        name
        for name, value in reply.items()
        if isinstance(value, list)
        and name not in _ABOUT_THE_REPLY
        and all(isinstance(each, dict) for each in value)
    ]
    usual = [name for name in lists if name in _USUAL]
    if len(usual) == 1 or len(lists) == 1:
        return str((usual or lists)[0])
    if lists:
        raise ToolError(
            f"the reply has several lists; set `records` to one of {', '.join(lists[:20])}, or to ."
        )
    if isinstance(reply.get("data"), dict) and (inner := guess_path(reply["data"])) != WHOLE:
        return f"data.{inner}"
    return WHOLE


def records_at(reply: Any, path: str) -> list[Any]:
    found = value_at(reply, path)
    if found is MISSING:
        parent = value_at(reply, path.rpartition(".")[0])
        if said := complaint(reply):
            raise ToolError(f"the reply has no '{path}', and says: {said[:200]}")
        known = list(parent)[:30] if isinstance(parent, dict) else []
        hint = f": {unknown('key', path.rpartition('.')[2], known)}" if known else ""
        raise ToolError(f"the reply has no '{path}'{hint}")
    return found if isinstance(found, list) else [] if found is None else [found]


def envelope(reply: Any, path: str) -> Any:
    """The reply, with what stands beside its records brought to the top: that is where paging is told."""
    beside = value_at(reply, path.rpartition(".")[0])
    return beside | reply if isinstance(beside, dict) and isinstance(reply, dict) else reply


class Flattener:
    """`{"user": {"id": 1}}` becomes `{"user_id": 1}`. Each path keeps one name through all pages."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, ...], str] = {}
        self._taken: set[str] = set()
        self._filled: set[str] = set()
        self._objects: set[tuple[str, ...]] = set()

    def row(self, record: Any) -> dict[str, Any]:
        row: dict[str, Any] = {}
        self._add(record if isinstance(record, dict) else {"value": record}, (), row)
        return row

    def _add(self, record: dict[str, Any], above: tuple[str, ...], row: dict[str, Any]) -> None:
        if len(above) > _DEEPEST:
            raise ToolError(f"its records are nested deeper than the limit of {_DEEPEST}")
        for key, value in record.items():
            path = (*above, key)
            if value and isinstance(value, dict):
                self._objects.add(path)
                self._add(value, path, row)
                continue
            name = self._names.get(path) or self._name(path)
            row[name] = None if value == {} else value
            if row[name] is not None:
                self._filled.add(name)

    def _name(self, path: tuple[str, ...]) -> str:
        if len(self._names) >= _MOST_COLUMNS:
            raise ToolError(
                f"its records have more than the limit of {_MOST_COLUMNS:,} fields; check `records`"
            )
        name = plain = "_".join(path) or "_"
        number = 1
        while name.lower() in self._taken:  # DuckDB's names ignore case.
            number += 1
            name = f"{plain}_{number}"
        self._taken.add(name.lower())
        self._names[path] = name
        return name

    @property
    def columns(self) -> list[str]:
        """An object that is null in some records is no column of its own."""
        return [
            name for path, name in self._names.items() if name in self._filled or path not in self._objects
        ]
