"""The rows of a query, as items."""

import re
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, ClassVar, Literal, Self
from urllib.parse import quote
from uuid import UUID

from pydantic import SecretStr, ValidationInfo, field_validator, model_validator

from prefect_digest.jobs.blocks import BlockName
from prefect_digest.jobs.fields import Secret, Text, beside_job
from prefect_digest.jobs.spec import unknown
from prefect_digest.records import Item
from prefect_digest.sources import limits, links
from prefect_digest.sources.errors import SourceError
from prefect_digest.sources.parsing.dates import parse_date
from prefect_digest.sources.source import FOREVER, Source
from prefect_digest.sources.statements import Select
from prefect_digest.sources.visit import Visit

_Role = Literal["id", "title", "text", "url", "published"]
_USUAL_COLUMNS: dict[_Role, tuple[str, ...]] = {
    "id": ("id",),
    "title": ("title", "subject", "headline", "name"),
    "text": ("text", "body", "content", "description", "summary", "message"),
    "url": ("url", "link"),
    "published": ("published", "published_at", "created_at", "date"),
}
_RESTORED: dict[str, Any] = {
    **{kind.__name__: kind for kind in (int, float, Decimal, UUID, str)},
    **{kind.__name__: kind.fromisoformat for kind in (datetime, date)},
}


class SqlSource(Source):
    """Rows from a database, which is only ever read."""

    type: Literal["sql"] = "sql"
    first_undated: ClassVar[int | None] = 100
    lateness: ClassVar[timedelta] = FOREVER

    url: Secret | None = None
    """A SQLAlchemy URL, such as sqlite:///shop.db or ${DATABASE_URL}."""
    block: BlockName | None = None
    """In place of a URL, a connector block, as sqlalchemy-connector/NAME."""
    query: Select
    """One SELECT."""
    cursor: Text | None = None
    """A column that only grows, such as id or updated_at. Left out: every row is compared at each run."""
    columns: dict[_Role, Text] = {}
    """Which column is the id, title, text, url or published, if not the one of that name."""

    @field_validator("url")
    @classmethod
    def _file_from_job(cls, url: SecretStr, info: ValidationInfo) -> SecretStr:
        file = re.fullmatch(r"((?:sqlite|duckdb)[\w+]*:///)(?!\$|file:|:)(.+)", url.get_secret_value())
        return SecretStr(f"{file[1]}{beside_job(Path(file[2]), info)}") if file else url

    @model_validator(mode="after")
    def _has_one_database(self) -> Self:
        if bool(self.url) == bool(self.block):
            raise ValueError("give either a 'url' or a 'block'")
        return self

    def describe(self) -> str:
        table = re.search(r'\bfrom\s+"?([\w.]+)', self.query, re.I)
        return f"SQL: {table[1] if table else self._database}"

    @property
    def _database(self) -> str:
        typed = self.url.get_secret_value() if self.url else self.block or ""
        return typed.rpartition("@")[2].partition("?")[0].rpartition("/")[2]

    @property
    def identity(self) -> str:
        """An edit to the query keeps the cursor, so long as it reads the same table."""
        return links.digest(self.type, self._database, self.describe(), self.cursor, self.name)

    def items(self, visit: Visit) -> list[Item]:
        from prefect_digest.sources.database import read_rows

        last = visit.state.get("last")
        after = last and _RESTORED.get(last["kind"], str)(last["value"])
        url = self.url.get_secret_value() if self.url else None
        rows = read_rows(url, self.block, self.query, self.cursor, after, visit.access.timeout)
        if len(rows) > limits.ENTRIES:
            rows = rows[: limits.ENTRIES]
            if not self.cursor or rows[0][self.cursor] == rows[-1][self.cursor]:
                raise SourceError(f"{limits.TOO_MANY_ENTRIES}; give it a 'cursor' column whose values differ")
            if last:
                visit.problems.append(f"{limits.TOO_MANY_ENTRIES} are new; the next run takes the rest")
        if self.cursor and rows:
            rows = rows[::-1] if last else rows
            newest = rows[0][self.cursor]
            visit.state["last"] = {"kind": type(newest).__name__, "value": str(newest)}
        roles = self._roles(list(rows[0])) if rows else {}
        return [self._item(row, roles, visit) for row in rows]

    def _roles(self, names: list[str]) -> dict[_Role, str]:
        for name in self.columns.values():
            if name not in names:
                raise SourceError(unknown("column", name, names))
        spelt = {name.lower(): name for name in names}
        usual = {
            role: [spelt[each] for each in options if each in spelt]
            for role, options in _USUAL_COLUMNS.items()
        }
        return {role: found[0] for role, found in usual.items() if found} | self.columns

    def _item(self, row: dict[str, Any], roles: dict[_Role, str], visit: Visit) -> Item:
        cells = {name: str(value) for name, value in row.items() if value is not None}
        given = {role: cells.get(name, "") for role, name in roles.items()}
        revision, table = links.digest(*cells.items()), self.describe().removeprefix("SQL: ")
        row_id = given.get("id") or revision
        others = "; ".join(f"{name}: {value}" for name, value in cells.items() if name not in roles.values())
        text = "\n".join(filter(None, [given.get("text"), others]))
        link = given.get("url", "")
        return Item(
            url=link if links.is_web(link) else f"sql:{quote(table)}#{quote(row_id)}",
            title=given.get("title")
            or ("" if given.get("text") or "id" not in given else f"{table} {row_id}"),
            published=parse_date(given.get("published"), visit.zone),
            text=text or given.get("title") or f"{table} {row_id}",
            key=f"sql:{links.digest(self._database, table)}#{row_id}",
            revision=revision,
            standalone=True,
        )
