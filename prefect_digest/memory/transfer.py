"""A job's memory as JSON Lines. Vectors stay behind, so that a file suits any embedding model."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Discriminator, Field, Tag, TypeAdapter, ValidationError
from sqlalchemy import Connection, Table, select

from prefect_digest.errors import DigestError
from prefect_digest.ledger import Ledger
from prefect_digest.ledger.memories import (
    add_memories,
    feedback,
    join_pool,
    keep_newest,
    memories,
    preferences,
    spaces,
)
from prefect_digest.ledger.store import insert_missing
from prefect_digest.ledger.stories import EntryBody, State, articles, entries, marks, pack_item, unpack_item
from prefect_digest.memory.identity import article_id, storable, text_id
from prefect_digest.memory.profiles import profile_of
from prefect_digest.memory.settings import MemorySettings
from prefect_digest.records import Item, Record

_FORM = 'Write one object a line, such as {"text": "...", "source": "...", "at": "2027-03-01"}'
_Text = Annotated[str, AfterValidator(storable)]
_Hash = Annotated[int, Field(ge=-(2**63), lt=2**63)]


class _Line(Record):
    model_config = ConfigDict(extra="forbid")


class _Conclusion(_Line):
    kind: Literal["conclusion"] = "conclusion"
    text: Annotated[_Text, Field(pattern=r"\S")]
    title: _Text = ""
    source: _Text = ""
    at: datetime | None = None
    confidence: Annotated[float, Field(ge=0, le=1)] = 1.0
    reader: _Text | None = None
    id: _Text | None = None
    story: _Text | None = None


class _Preference(_Line):
    kind: Literal["preference"] = "preference"
    reader: _Text = ""
    name: _Text
    value: _Text
    at: datetime


class _Feedback(_Line):
    kind: Literal["feedback"] = "feedback"
    reader: _Text = ""
    id: _Text
    text: _Text
    liking: Literal[-1, 1]
    at: datetime


class _Seen(_Line):
    kind: Literal["seen"] = "seen"
    key: _Hash
    revision: _Hash
    body: _Hash
    story: _Text | None
    rules: _Hash | None
    seen_at: datetime


class _Article(_Line):
    kind: Literal["article"] = "article"
    story: _Text
    seen_at: datetime
    news_at: datetime | None
    item: Item


class _Entry(_Line):
    kind: Literal["entry"] = "entry"
    story: _Text
    report: _Text
    state: State
    changed_at: datetime
    body: EntryBody


def _kind(line: Any) -> Any:
    return line.get("kind", "conclusion") if isinstance(line, dict) else "conclusion"


_LINE: TypeAdapter[Any] = TypeAdapter(
    Annotated[
        Annotated[_Conclusion, Tag("conclusion")]
        | Annotated[_Preference, Tag("preference")]
        | Annotated[_Feedback, Tag("feedback")]
        | Annotated[_Seen, Tag("seen")]
        | Annotated[_Article, Tag("article")]
        | Annotated[_Entry, Tag("entry")],
        Discriminator(_kind),
    ]
)


def export_lines(ledger: Ledger, job: str, reader: str | None) -> Iterator[str]:
    def stored(table: Table) -> list[Any]:
        return [table.c.job == job, *([] if reader is None else [table.c.reader == reader])]

    conclusions = select(memories, spaces.c.reader).join(spaces, spaces.c.id == memories.c.space)
    queries: list[tuple[type[_Line], Any]] = [
        (_Conclusion, conclusions.where(*stored(spaces)).order_by(memories.c.at, memories.c.id)),
        (_Preference, select(preferences).where(*stored(preferences))),
        (_Feedback, select(feedback).where(*stored(feedback))),
    ]
    if reader is None:
        queries += [
            (shape, select(table).where(table.c.job == job).order_by(*table.primary_key))
            for shape, table in ((_Seen, marks), (_Article, articles), (_Entry, entries))
        ]
    with ledger.reading() as connection:
        for shape, query in queries:
            for row in connection.execute(query.execution_options(yield_per=1000)).mappings():
                fields = {name: row[name] for name in shape.model_fields if name != "kind"}
                if shape is _Article:
                    fields["item"] = unpack_item(row["item"])
                elif shape is _Entry:
                    fields["body"] = EntryBody.model_validate_json(row["body"])
                yield shape(**fields).model_dump_json()


def _parsed(lines: Iterable[str | bytes]) -> Iterator[Any]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield _LINE.validate_json(line)
            except ValidationError as error:
                first = error.errors()[0]
                place = "".join(f"{part}: " for part in first["loc"][1:])
                raise DigestError(
                    f"nothing was imported: line {number}: {place}{first['msg']}. {_FORM}"
                ) from None


def import_lines(
    ledger: Ledger, job: MemorySettings, reader: str, lines: Iterable[str | bytes], now: datetime
) -> int:
    """Merge the lines into the job's memory. What is there already, or is newer, stays."""
    rows: dict[str, list[dict[str, Any]]] = {}
    for line in _parsed(lines):
        fields = {
            name: value.replace(tzinfo=job.zone)
            if isinstance(value, datetime) and not value.tzinfo
            else value
            for name, value in line
            if name != "kind"
        }
        rows.setdefault(line.kind, []).append(fields | {"job": job.name})
    filed = [_article_row(row) for row in rows.get("article", [])]
    with ledger.writing() as connection:
        join_pool(connection, job.name, job.memory.share)
        _add_conclusions(connection, job.name, reader, rows.get("conclusion", []), now)
        keep_newest(connection, preferences, rows.get("preference", []))
        keep_newest(connection, feedback, rows.get("feedback", []))
        insert_missing(connection, marks, rows.get("seen", []))
        insert_missing(connection, articles, filed)
        insert_missing(connection, entries, [_entry_row(row) for row in rows.get("entry", [])])
    return sum(map(len, rows.values()))


def _add_conclusions(
    connection: Connection, job: str, reader: str, rows: list[dict[str, Any]], now: datetime
) -> None:
    by_reader: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        id = row["id"] or text_id(row["text"], row["source"], str(row["at"] and row["at"].astimezone(UTC)))
        kept = {name: value for name, value in row.items() if name not in ("job", "reader")}
        owner = reader if row["reader"] is None else row["reader"]
        by_reader.setdefault(owner, []).append(kept | {"id": id, "at": row["at"] or now})
    for owner, own in by_reader.items():
        add_memories(connection, job, owner, own)


def _article_row(row: dict[str, Any]) -> dict[str, Any]:
    item = row["item"]
    derived = {"id": article_id(item), "profile": profile_of(item).tobytes(), "model": "", "vector": b""}
    return row | derived | {"item": pack_item(item)}


def _entry_row(row: dict[str, Any]) -> dict[str, Any]:
    # The draft that held it, or the message that was on its way, did not come along.
    state = "released" if row["state"] in ("held", "approved") else row["state"]
    return row | {"state": state, "body": row["body"].model_dump_json()}
