"""`compare`: what was added, removed and changed since the last run, or between two tables."""

from pydantic import NonNegativeFloat

from prefect_digest.records import Cell
from prefect_digest.reports.cells import is_numeric
from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.inputs import TakesTables
from prefect_digest.tools.output import Output, Table
from prefect_digest.tools.phrases import counted, listed, shown
from prefect_digest.tools.tables import engine, store
from prefect_digest.tools.tables.fields import Names, Ratio
from prefect_digest.tools.tables.names import UNTYPED, column_named, quoted, unused
from prefect_digest.tools.tables.staging import MOST_COLUMNS
from prefect_digest.tools.tool import tool

_STATES = ("added", "removed", "changed", "unchanged")


class Compare(TakesTables):
    table: str | None = None
    """The step with the new rows, if that is not plain from `needs`."""
    against: str | None = None
    """The step with the old rows. Left out: this step's rows in the last successful run."""
    key: Names = []
    """Columns that tell which rows are the same thing. Left out: all that do not hold numbers."""
    columns: Names = []
    """Columns to compare. Left out: all others that both tables have."""
    threshold: Ratio = 0.5
    """A number that moves by more than this share, such as 20%, is an anomaly."""
    min_change: NonNegativeFloat = 0
    """A number that moves by less than this amount is no anomaly, whatever the share."""
    only_changes: bool = False
    """Whether to leave out the rows that are as they were."""


def _any_of(conditions: list[str]) -> str:
    """Not a chain of ORs, which is as deep as it is long."""
    return f"list_contains([{', '.join(conditions) or 'false'}], true)"


class _Comparison:
    """SQL over the views `new` and `old`."""

    def __init__(self, new: Table, old: Table | None, arguments: Compare) -> None:
        self.arguments, self.is_first = arguments, old is None
        self.types = dict(new.columns or (old.columns if old else {}))
        by_case = {name.lower(): sql_type for name, sql_type in (old.columns if old else {}).items()}
        self.old_types = {name: by_case[name.lower()] for name in self.types if name.lower() in by_case}
        self.has_new, self.has_old = bool(new.rows), bool(old and old.rows)
        self.numbers = {name for name in self.types if self._holds_numbers(name)}
        self.key = [column_named(name, self.types) for name in arguments.key]
        named = [column_named(name, self.types) for name in arguments.columns]
        if not self.key and max(new.rows, old.rows if old else 0) > 1:
            self.key = [name for name in self.types if name not in self.numbers and name not in named]
            if not self.key:
                raise ToolError("give `key`: the columns that tell which rows are the same thing")
        self.compared = set(named or self.types) - set(self.key)
        self.fresh = [name for name in self.types if self.has_old and name not in self.old_types]
        self.taken = {name.lower() for name in self.types}
        self.gone = [name for name in (old.columns if old else {}) if name.lower() not in self.taken]
        self.places = {name: place for place, name in enumerate(self.types)}
        width = len(self.types) + len(self.compared) + 2 * len(self.compared & self.numbers) + 2
        if width > MOST_COLUMNS:
            raise ToolError(
                f"the result would have {width:,} columns, and a table may have {MOST_COLUMNS:,}; name those "
                "to compare in `columns`, or make rows of them with UNPIVOT in an sql step"
            )
        self.status, self.anomaly = self._own("status"), self._own("anomaly")

    def _holds_numbers(self, name: str) -> bool:
        types = {self.types[name], self.old_types.get(name, UNTYPED)} - {UNTYPED}
        return bool(types) and all(map(is_numeric, types))

    def _own(self, name: str) -> str:
        name = unused(name, self.taken) if name.lower() in self.taken else name
        self.taken.add(name.lower())
        return quoted(name)

    def side(self, view: str) -> str:
        """Its rows, with every column. One whose type has changed is compared as text."""
        own, other = (self.types, self.old_types) if view == "new" else (self.old_types, self.types)
        has_rows, cells = self.has_new if view == "new" else self.has_old, []
        for place, name in enumerate(self.types):
            types = {own.get(name, UNTYPED), other.get(name, UNTYPED)} - {UNTYPED}
            are_times = all(each.startswith(("DATE", "TIMESTAMP")) for each in types)
            cell = (
                quoted(name)
                if has_rows and own.get(name, UNTYPED) != UNTYPED
                else f"NULL::{min(types, default=UNTYPED)}"
            )
            is_text = len(types) > 1 and name not in self.numbers and not are_times
            cells.append(f"{cell}{'::VARCHAR' if is_text else ''} AS c{place}")
        return (
            f"SELECT {', '.join(cells)}, row_number() OVER () AS line FROM {view if has_rows else 'range(0)'}"
        )

    def cell(self, name: str) -> str:
        return f"c{self.places[name]}"

    def _movement(self, name: str) -> tuple[list[str], str]:
        """The columns that say how a number has moved, and the condition that makes that an anomaly."""
        new, old = f"n.{self.cell(name)}", f"o.{self.cell(name)}"
        if self.is_first or name in self.fresh:
            change = f"{new} - {old}"
        else:  # A row that came or went has moved from or to nothing.
            change = f"if(n.line IS NULL, 0, {new}) - if(o.line IS NULL, 0, {old})"
        share = f"({change}) / nullif(abs({old}), 0)"
        is_large = f"abs({change}) >= {self.arguments.min_change!r}"
        is_sharp = (
            f"coalesce(round(abs({share}), 12) > {self.arguments.threshold!r}, {old} = 0 AND {new} != 0)"
        )
        is_lost = f"n.line NOT NULL AND {new} IS NULL AND {old} NOT NULL"
        columns = [
            f"{old} AS {self._own(f'{name}_before')}",
            f"{change} AS {self._own(f'{name}_change')}",
            f"round(100 * {share}, 2) AS {self._own(f'{name}_percent')}",
        ]
        return columns, f"({is_large} AND {is_sharp}) OR ({is_lost})"

    def query(self) -> str:
        selected, anomalies, differences = [], [], []
        for name in self.types:
            new, old = f"n.{self.cell(name)}", f"o.{self.cell(name)}"
            is_measured = name in self.compared and name in self.numbers
            selected.append(
                f"{new if is_measured else f'if(n.line IS NULL, {old}, {new})'} AS {quoted(name)}"
            )
            if is_measured:
                columns, anomaly = self._movement(name)
                selected += columns
                anomalies.append(anomaly)
            elif name in self.compared:
                selected.append(f"{old} AS {self._own(f'{name}_before')}")
            if name in self.compared and name not in self.fresh:
                differences.append(self._differs(name, new, old))
        status = (
            "CASE WHEN o.line IS NULL THEN 'added' WHEN n.line IS NULL THEN 'removed' "
            f"WHEN {_any_of(differences)} THEN 'changed' ELSE 'unchanged' END"
        )
        status = "'first run'" if self.is_first else status
        same = " AND ".join(
            f"n.{self.cell(name)} IS NOT DISTINCT FROM o.{self.cell(name)}" for name in self.key
        )
        return (
            f"SELECT {', '.join(selected)}, {status} AS {self.status}, "
            f"{_any_of(anomalies)} AS {self.anomaly} "
            f"FROM ({self.side('new')}) n FULL JOIN ({self.side('old')}) o ON {same or 'n.line = o.line'} "
            "ORDER BY n.line, o.line"
        )

    def _differs(self, name: str, new: str, old: str) -> str:
        differs = f"{new} IS DISTINCT FROM {old}"
        if name in self.numbers and "DOUBLE" in (self.types[name], self.old_types.get(name)):
            # A sum of floats depends on the order in which they were added.
            is_close = f"isfinite({old}) AND abs({new} - {old}) <= 1e-12 * abs({old})"
            return f"({differs} AND NOT coalesce({is_close}, false))"
        return differs

    def twin(self, connection: store.Connection, view: str) -> str:
        """What is wrong, if the key does not tell the rows apart."""
        if not self.key:
            return ""
        cells = ", ".join(map(self.cell, self.key))
        query = f"SELECT count(*), {cells} FROM ({self.side(view)}) GROUP BY ALL HAVING count(*) > 1 LIMIT 1"
        if not (twins := connection.execute(query).fetchall()):
            return ""
        [found] = twins
        values = listed(f"{name} {shown(value)}" for name, value in zip(self.key, found[1:], strict=True))
        return f"{found[0]:,} {view} rows have {values}; give a `key` that tells rows apart"

    def unfit_old(self, connection: store.Connection) -> str:
        missing = [name for name in self.key if name in self.fresh]
        return f"the old rows have no column {listed(missing)}" if missing else self.twin(connection, "old")


def _new_table(context: Context, arguments: Compare) -> Table:
    others = [name for name in context.tables if name != arguments.against]
    if arguments.table is None and arguments.against and len(others) == 1:
        return context.table(others[0])
    if arguments.against and (not others or arguments.table == arguments.against):
        raise ToolError(f"it would compare {arguments.against} with itself; put both steps in `needs`")
    return context.table(arguments.table)


def _last_runs_table(context: Context) -> Table | None:
    kept = context.previous.files if context.previous else []
    is_there = kept and kept[0].endswith(".parquet") and context.path(kept[0]).is_file()
    return store.describe(context, kept[0]) if is_there else None


@tool(risk="read", stops_itself=True, values=(*_STATES, "anomalies", "first_run"))
def compare(context: Context, arguments: Compare) -> Output:
    """Compare a table with the last run's or another: rows added, removed and changed, and anomalies."""
    new = _new_table(context, arguments)
    old = context.table(arguments.against) if arguments.against else _last_runs_table(context)
    files = [] if arguments.against else [store.adopt(context, new).file]
    values: dict[str, Cell] = dict.fromkeys((*_STATES, "anomalies"), 0)
    if not new.columns and not (old and old.columns):
        values["first_run"] = old is None
        return Output(
            summary="no rows to compare", table=store.adopt(context, new), values=values, files=files
        )

    views = {"new": new} | ({"old": old} if old else {})
    with (
        engine.taking_turns(context, sum(each.rows for each in views.values())),
        store.connect(context, views) as connection,
    ):
        comparison, unfit = _Comparison(new, old, arguments), ""
        if twin := comparison.twin(connection, "new"):
            raise ToolError(twin)
        if old and (unfit := comparison.unfit_old(connection)):
            if arguments.against:
                raise ToolError(unfit)
            # The job's key has changed. Failing would keep these old rows as the last for ever.
            comparison = _Comparison(new, None, arguments)
        table = store.save(context, connection.sql(comparison.query()))
        result, status = store.scan(context.path(table.file)), comparison.status
        counts = [f"count(*) FILTER ({status} = '{state}')" for state in _STATES]
        query = f"SELECT {', '.join(counts)}, count(*) FILTER ({comparison.anomaly}) FROM {result}"
        values = dict(zip(values, connection.execute(query).fetchall()[0], strict=True))
        if arguments.only_changes:
            every = table
            table = store.save(
                context, connection.sql(f"FROM {result} WHERE {status} NOT IN ('unchanged', 'first run')")
            )
            context.path(every.file).unlink()
    summary = _summary(comparison, new, values, is_unfit=bool(unfit))
    return Output(
        summary=summary, table=table, values=values | {"first_run": comparison.is_first}, files=files
    )


def _summary(comparison: _Comparison, new: Table, values: dict[str, Cell], *, is_unfit: bool) -> str:
    if comparison.is_first:
        why = "the last run's rows do not have this key" if is_unfit else "no earlier run to compare with"
        return f"{counted(new.rows)}; {why}"
    parts = [", ".join(f"{values[state]:,} {state}" for state in _STATES)]
    parts.append("1 anomaly" if values["anomalies"] == 1 else f"{values['anomalies']:,} anomalies")
    if lone := comparison.fresh + comparison.gone:
        parts.append(f"on one side only, so not compared: {listed(lone, 5)}")
    return "; ".join(parts)
