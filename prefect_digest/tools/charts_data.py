"""From a table of any size to the few points that a chart can show, with a remark on all that is left out."""

import math
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from prefect_digest.reports.cells import MISSING, adds_up, is_numeric, names_things, write_column
from prefect_digest.reports.plots.plot import Plot, Series, Shape
from prefect_digest.reports.wording import Wording
from prefect_digest.tools.charts import MOST_SERIES, Chart
from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.exhibits import as_cell
from prefect_digest.tools.output import Table
from prefect_digest.tools.phrases import listed, shown
from prefect_digest.tools.tables import engine
from prefect_digest.tools.tables.names import UNTYPED, column_named, literal, quoted
from prefect_digest.tools.tables.store import Connection, connect

_MOST_CATEGORIES = 20
_MOST_BARS = 200
_MOST_POINTS = 600
_BUCKETS = 150
_SAME_SIZE = 10
_DAY = 86_400


@dataclass
class Made:
    title: str
    x: str = ""
    plot: Plot | None = None
    remarks: list[str] = field(default_factory=list)


def plot_of(context: Context, table: Table, chart: Chart, words: Wording) -> Made:
    if not table.rows or not table.columns:
        return Made(words.say("chart"))
    with engine.taking_turns(context, table.rows), connect(context, {"given": table}) as connection:
        return _Plotter(context, connection, table, chart, words).make()


@dataclass
class _Plotter:
    context: Context
    connection: Connection
    table: Table
    chart: Chart
    words: Wording
    remarks: list[str] = field(default_factory=list)
    combine: str = "sum"
    others: dict[str, str] = field(default_factory=dict)
    """What each axis calls all that it has no room for."""

    def one(self, query: str) -> tuple[Any, ...]:
        return tuple(self.connection.execute(query).fetchall()[0])

    def remark(self, key: str, **values: object) -> None:
        self.remarks.append(self.words.say(key, **values))

    def make(self) -> Made:
        chart, columns, words = self.chart, self.table.columns, self.words
        by = chart.by and column_named(chart.by, columns)
        ys = list(dict.fromkeys(column_named(name, columns) for name in chart.y))
        x = column_named(chart.x, columns) if chart.x else self.usual_x({*ys, by})
        ys = self.checked(ys) if ys else [] if chart.combine == "count" else self.usual_ys({x, by})
        self.combine = chart.combine or ("sum" if all(map(adds_up, ys)) else "mean")
        measure = words.say("and").join(ys) or words.say("rows")
        made = Made(words.say("y_by_x", y=measure, x=x) if x else measure, x or words.say("name"))
        is_time = bool(x and self.is_time(x))
        is_scale = is_time or bool(x and is_numeric(columns[x]) and self.is_a_scale(x))
        self.gather(x, ys, by, is_scale)
        count, filled = self.one("SELECT count(DISTINCT x), count(y) FROM points")
        if filled:
            shape = chart.type or ("line" if is_scale and count > 2 else "bar")
            if shape in ("bar", "stacked") and is_scale and count > _MOST_BARS:
                shape = "line"
                self.remark("too_many_bars", count=count)
            is_scale = is_scale and shape != "pie"
            self.keep_largest("series", MOST_SERIES)
            if shape == "pie":
                self.check_shares()
            if not is_scale and shape == "line":
                if count > _MOST_POINTS:
                    raise ToolError(
                        f"a line cannot join {count:,} categories; use type: bar, or an 'x' of times"
                    )
            elif not is_scale:
                lanes = self.one("SELECT count(DISTINCT series) FROM points")[0] if shape == "bar" else 1
                most = MOST_SERIES if shape == "pie" else min(_MOST_CATEGORIES, 64 // lanes)
                self.keep_largest("x", most, lumping=shape == "pie")
            elif count > _MOST_POINTS:
                self.thin_out()
                self.remark("thinned", count=count)
            made.plot, made.remarks = self.plot(shape, x or "", is_scale), self.remarks
        return made

    def is_time(self, name: str) -> bool:
        """Some databases give their dates as text."""
        kind, column = self.table.columns[name], quoted(name)
        if kind != "VARCHAR":
            return kind.startswith(("DATE", "TIMESTAMP"))
        first = f"SELECT {_as_time(column)} IS NOT NULL FROM given WHERE {column} IS NOT NULL"
        return bool(self.one(f"SELECT bool_and(#1) FROM ({first} LIMIT 1)")[0]) and bool(
            self.one(f"SELECT bool_and(#1) FROM ({first})")[0]
        )

    def is_a_scale(self, name: str) -> bool:
        """Years and hours lie on one. Ids and codes do not."""
        return not names_things(name) or names_things(name, of_time=True)

    def usual_x(self, taken: set[str | None]) -> str | None:
        """None for a single row of numbers, whose columns are then the categories."""
        free = {name: kind for name, kind in self.table.columns.items() if name not in taken}
        times = [name for name in free if self.is_time(name)]
        varying = [
            name
            for name in times
            if self.one(f"SELECT min({quoted(name)}) < max({quoted(name)}) FROM given")[0]
        ]
        texts = [
            name
            for name, kind in free.items()
            if not is_numeric(kind) and kind != UNTYPED and name not in times
        ]
        numbers = [name for name in free if names_things(name, of_time=True)] + list(free) * (
            self.table.rows > 1
        )
        choices = [*varying, *sorted(texts, key=names_things), *times, *numbers]
        if not choices and self.table.rows > 1:
            raise ToolError("there is no column left for 'x'; the table needs one of times or categories")
        return next(iter(choices), None)

    def checked(self, ys: list[str]) -> list[str]:
        for name in ys:
            kind = self.table.columns[name]
            if not is_numeric(kind) and kind != UNTYPED and self.chart.combine != "count":
                raise ToolError(
                    f"the column {shown(name)} holds {kind}, not numbers; cast it in a sql step, "
                    "or count its rows with combine: count"
                )
        return ys

    def usual_ys(self, taken: set[str | None]) -> list[str]:
        """Orders beside revenue would lie flat on the axis, so only amounts of one size go together."""
        free = {name: kind for name, kind in self.table.columns.items() if name not in taken}
        names = [name for name, kind in free.items() if is_numeric(kind) and not names_things(name)]
        names = names or [name for name, kind in free.items() if kind == UNTYPED]
        if not names:
            raise ToolError(
                f"no column of amounts to draw among {listed(self.table.columns)}; "
                "name one as 'y', or count rows with combine: count"
            )
        peaks = ", ".join(f"coalesce(max(abs({_finite(name)})), 0)" for name in names)
        sizes = dict(zip(names, self.one(f"SELECT {peaks} FROM given"), strict=True))
        alike = [name for name in names if sizes[name] * _SAME_SIZE >= max(sizes.values())]
        return alike[: 1 if self.chart.by or self.chart.type == "pie" else MOST_SERIES]

    def gather(self, x: str | None, ys: list[str], by: str | None, is_scale: bool) -> None:
        """Make the table `points`, with a row for each x and series."""
        combine, missing = self.combine, literal(MISSING)
        place = quoted(x or "")
        if not is_scale:
            place = f"coalesce({place}::VARCHAR, {missing})"
        elif self.table.columns[x or ""] == "VARCHAR":
            place = _as_time(place)
        usable = f"isfinite({place})" if is_scale else "true"
        selects = []
        for rank, y in enumerate(ys or [""]):
            name = literal(y or self.words.say("rows"))
            series = f"coalesce({quoted(by)}::VARCHAR, {missing})" if by else name
            axes = (
                f"{place} AS x, {series} AS series"
                if x
                else f"{name} AS x, {literal(self.words.say('value'))} AS series"
            )
            value = "1" if not y else quoted(y) if combine == "count" else _finite(y)
            selects.append(f"""
                SELECT x, series, {combine}(y)::DOUBLE AS y, count(*) AS n, min(place) AS place
                FROM (
                    SELECT {axes}, {value} AS y, row_number() OVER () + {rank * self.table.rows} AS place
                    FROM given WHERE {usable}
                ) GROUP BY ALL
            """)
        self.connection.execute(f"CREATE TEMP TABLE points AS {' UNION ALL '.join(selects)}")
        most, used = self.one("SELECT coalesce(max(n), 0), coalesce(sum(n), 0) FROM points")
        if most > 1 and combine != "count":
            self.remark(f"combined_{combine}", x=x)
        if unplaced := self.table.rows - used // len(selects):
            self.remark("unplaced", count=unplaced, x=x)

    def check_shares(self) -> None:
        low, high = self.one("SELECT min(y), max(y) FROM points")
        if low < 0 or not high:
            raise ToolError(
                "a pie shows shares of a whole, and these values are negative or all 0; use type: bar"
            )

    def keep_largest(self, axis: str, most: int, lumping: bool = True) -> None:
        """The rest become one "Other" where adding them up means something, and else are left out."""
        count = self.one(f"SELECT count(DISTINCT {axis}) FROM points")[0]
        if count <= most:
            return
        lumping = lumping and (self.combine in ("sum", "count") or self.chart.type == "pie")
        kept = most - lumping
        self.others[axis] = self.words.say("other", count=count - kept)
        name = f"CASE WHEN rank IS NULL THEN {literal(self.others[axis])} ELSE {axis}::VARCHAR END"
        if axis == "x":  # Both axes are ordered by `place`, so the other's order has to survive in it.
            crossing, place = "series", f"coalesce(rank, {most}) + place / 1e12"
        else:
            crossing, place = "x", "place"
        self.connection.execute(f"""
            CREATE OR REPLACE TEMP TABLE points AS
            WITH largest AS (
                SELECT {axis}, sum(abs(y)) AS size, min(place) AS start FROM points
                GROUP BY 1 ORDER BY size DESC, start LIMIT {kept}
            ), ranks AS (
                SELECT {axis}, row_number() OVER (ORDER BY size DESC, start) AS rank FROM largest
            )
            SELECT x, series, sum(y) AS y, min(place) AS place FROM (
                SELECT {name} AS {axis}, {crossing}, y, {place} AS place
                FROM points LEFT JOIN ranks USING ({axis}) WHERE rank IS NOT NULL OR {lumping}
            ) GROUP BY ALL
        """)
        if not lumping:
            self.remark("largest_only", count=kept, total=count)

    def thin_out(self) -> None:
        """Keep the ends, and the highest and lowest point of each stretch, so that no spike is lost."""
        is_time = not is_numeric(self.one("SELECT typeof(x) FROM points LIMIT 1")[0])
        at = "epoch(x)" if is_time else "x::DOUBLE"
        start, end = self.one(f"SELECT min({at}), max({at}) FROM points")
        stretch = f"floor(({at} - {start!r}) / {(end - start) / _BUCKETS or 1!r})"
        self.connection.execute(f"""
            CREATE OR REPLACE TEMP TABLE points AS FROM points SEMI JOIN (
                SELECT series, unnest([arg_min(x, y), arg_max(x, y)]) AS x FROM points
                GROUP BY series, {stretch}
                UNION
                SELECT series, unnest([min(x), max(x)]) FROM points WHERE y IS NOT NULL GROUP BY series
            ) USING (series, x)
        """)

    def plot(self, shape: Shape, x: str, is_scale: bool) -> Plot:
        points = self.connection.execute("SELECT x, series, y FROM points ORDER BY place").fetchall()
        places: list[Any] = list(dict.fromkeys(place for place, _, _ in points))
        values = {(place, name): math.nan if y is None else y for place, name, y in points}
        if is_scale:
            places.sort()
        names = list(dict.fromkeys(name for _, name, _ in points))
        if self.chart.by:  # So that a series keeps its colour from one day's report to the next.
            names.sort(key=lambda name: (name == self.others.get("series"), name))
        series = tuple(Series(name, tuple(values.get((place, name)) for place in places)) for name in names)
        if not hasattr(places[0], "year"):
            labels = write_column(
                x, [as_cell(place, self.context.job.zone) for place in places], self.words
            ).cells
            return Plot(shape, tuple(labels), series, tuple(map(float, places)) if is_scale else ())
        moments = [self.on_the_wall(place) for place in places]
        seconds = tuple((moment - moments[0]).total_seconds() for moment in moments)
        has_time = any(moment.time() != datetime.min.time() for moment in moments)
        if has_time and all(place.tzinfo for place in places):  # The wall clock runs back an hour in autumn.
            seconds = tuple(place.timestamp() - places[0].timestamp() for place in places)
        labels = [self.time_label(moment, has_time) for moment in moments]
        ticks = tuple(self.tick(moment, seconds[-1], has_time) for moment in moments)
        if len(moments) > 1 and not has_time and all(moment.day == 1 for moment in moments):
            labels = [f"{moment:%Y-%m}" for moment in moments]
            ticks, seconds = (), tuple(12.0 * moment.year + moment.month for moment in moments)
        return Plot(shape, tuple(labels), series, seconds if is_scale else (), ticks if is_scale else ())

    def on_the_wall(self, place: date) -> datetime:
        """As the job's clock would show it."""
        if not isinstance(place, datetime):
            return datetime.combine(place, datetime.min.time())
        return place.astimezone(self.context.job.zone).replace(tzinfo=None) if place.tzinfo else place

    def time_label(self, moment: datetime, has_time: bool) -> str:
        day = self.words.day(moment, year=moment.year != self.context.now.year)
        return f"{day} {moment:%H:%M}" if has_time else day

    def tick(self, moment: datetime, span: float, has_time: bool) -> str:
        if span > 300 * _DAY:
            return f"{moment:%Y-%m}"
        day = self.words.short_day(moment)
        if not has_time or span > 5 * _DAY:
            return day
        clock = f"{moment:%H:%M}" if span > 600 else f"{moment:%H:%M:%S}"
        return clock if span < _DAY else f"{day} {clock}"


def _as_time(text: str) -> str:
    """SQL for a date, time or month that is written as text. NULL if it is none."""
    return f"TRY_CAST(CASE WHEN length({text}) = 7 THEN {text} || '-01' ELSE {text} END AS TIMESTAMPTZ)"


def _finite(name: str) -> str:
    return f"CASE WHEN isfinite({quoted(name)}::DOUBLE) THEN {quoted(name)}::DOUBLE END"
