"""`validate`: keep the rows that meet the rules, and set the others aside with their reasons."""

import re
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import duckdb
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from prefect_digest.jobs.fields import as_list
from prefect_digest.jobs.spec import Spec
from prefect_digest.reports.cells import is_numeric
from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.inputs import TakesTables
from prefect_digest.tools.output import Output, Table
from prefect_digest.tools.phrases import counted, listed
from prefect_digest.tools.tables import engine, interpreting, store
from prefect_digest.tools.tables.fields import Names, Share
from prefect_digest.tools.tables.names import UNTYPED, column_named, literal, quoted, unused
from prefect_digest.tools.tables.shapes import text_of
from prefect_digest.tools.tool import tool

_ALREADY = {
    "text": "VARCHAR",
    "integer": r"U?(TINY|SMALL|BIG)INT|U?INTEGER|DECIMAL\(\d+, ?0\)",
    "number": r"U?(TINY|SMALL|BIG)INT|U?INTEGER|DECIMAL\([\d, ]+\)|FLOAT|DOUBLE",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "datetime": r"TIMESTAMP[\w ]*",
}
# A filter keeps the order of rows. A join would need a sort, which holds them all in memory.
_IS_BAD = "get_bit(getvariable('bad_lines'), line::INTEGER)::BOOLEAN"


def _as_written(value: Any) -> Any:
    return (
        str(value).lower()
        if isinstance(value, bool)
        else str(value)
        if isinstance(value, date | Decimal)
        else value
    )


def _pattern(written: str) -> str:
    try:
        with engine.parser().cursor() as connection:
            connection.execute(f"SELECT regexp_full_match('', {literal(written)})").fetchall()
    except duckdb.Error as error:
        raise ValueError(f"the pattern is not valid RE2: {engine.cause(error)}") from None
    return written


Written = Annotated[str, BeforeValidator(_as_written)]


class Rule(Spec):
    type: interpreting.Kind | None = None
    """text, integer, number, boolean, date or datetime. The kept rows have this type."""
    required: bool = False
    """Whether it must have a value. Blank text is none."""
    unique: bool = False
    """Whether a value may stand only once."""
    min: Written | None = None
    """The least number or earliest date."""
    max: Written | None = None
    """The greatest number or latest date."""
    allowed: Annotated[list[Written], BeforeValidator(as_list), Field(min_length=1)] | None = None
    """The only values that it may have."""
    pattern: Annotated[str, AfterValidator(_pattern)] | None = None
    """A regular expression that the whole value must match."""

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        low, high = self.min or "", self.max or ""
        if _is_plain_number(low) and _is_plain_number(high) and Decimal(low) > Decimal(high):
            raise ValueError(f"min ({low}) is more than max ({high})")
        return self


def _is_plain_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", text, re.ASCII))


def _rule(written: Any) -> Any:
    return {"type": written} if isinstance(written, str) else written or {}


class Validate(TakesTables, interpreting.Conventions):
    mistaken: ClassVar = dict.fromkeys(("types", "ranges", "rules", "schema"), "columns")

    table: str | None = None
    """The step whose rows to check, if it needs more than one."""
    columns: dict[str, Annotated[Rule, BeforeValidator(_rule)]] = {}
    """The rules for each column, or just its type."""
    required: Names = []
    """Columns that must have a value."""
    unique: Names = []
    """Columns that together tell one row from another. Of good rows that share them, the first is kept."""
    max_bad: Share = 0.5
    """The step fails if a greater share of the rows is bad, such as 5%."""

    @model_validator(mode="after")
    def _has_rules(self) -> Self:
        if not (self.columns or self.required or self.unique):
            raise ValueError("there is nothing to check; give `columns`, `required` or `unique`")
        return self


class _Check(NamedTuple):
    reason: str
    fails: str


def _is_blank(cell: str, sql_type: str) -> str:
    if sql_type != "VARCHAR":
        return f"({cell} IS NULL)"
    return rf"coalesce(regexp_full_match({cell}, '[\s\p{{Z}}]*'), true)"


def _comparable(written: str, name: str, sql_type: str) -> str:
    if is_numeric(sql_type):
        if not _is_plain_number(written):
            raise ToolError(f"{name} holds numbers, and '{written}' is not one")
        return f"({written})"
    return literal(written) if sql_type in ("VARCHAR", UNTYPED) else f"{literal(written)}::{sql_type}"


def _value_checks(name: str, rule: Rule, value: str, sql_type: str) -> list[_Check]:
    checks = []
    if sql_type == "VARCHAR":
        value = f"if({_is_blank(value, sql_type)}, NULL, {value})"
    for bound, sign, word in ((rule.min, "<", "below"), (rule.max, ">", "above")):
        if bound is None or sql_type == UNTYPED:
            continue
        if sql_type == "VARCHAR":
            raise ToolError(f"{name} holds text, which has no min or max; give it a `type`")
        # A last day includes all of that day.
        is_day = sql_type.startswith("TIMESTAMP") and re.fullmatch(r"\d{4}-\d\d-\d\d", bound)
        compared = f"{value}::DATE" if is_day else value
        checks.append(
            _Check(f"{name} is {word} {bound}", f"{compared} {sign} {_comparable(bound, name, sql_type)}")
        )
    if rule.allowed:
        choices = ", ".join(_comparable(each, name, sql_type) for each in rule.allowed)
        checks.append(
            _Check(f"{name} is not one of {listed(rule.allowed, 5)}", f"{value} NOT IN ({choices})")
        )
    if rule.pattern:
        matches = f"regexp_full_match({value}::VARCHAR, {literal(rule.pattern)})"
        checks.append(_Check(f"{name} does not match its pattern", f"NOT {matches}"))
    return checks


class _Checker:
    """Columns go by their places here (c0 as given, v0 as typed), so that no name can clash with ours."""

    def __init__(
        self, connection: store.Connection, context: Context, table: Table, arguments: Validate
    ) -> None:
        self.connection, self.table = connection, table
        self.places = {name: place for place, name in enumerate(table.columns)}
        rules = {column_named(name, table.columns): rule for name, rule in arguments.columns.items()}
        required = [column_named(name, table.columns) for name in arguments.required]
        required += [name for name, rule in rules.items() if rule.required]
        self.keys = [[name] for name, rule in rules.items() if rule.unique]
        self.keys += [[column_named(name, table.columns) for name in arguments.unique]] * bool(
            arguments.unique
        )

        given = ", ".join(f"c{place}" for place in self.places.values())
        connection.execute(
            f"CREATE TEMP VIEW given AS SELECT *, row_number() OVER () AS line "
            f"FROM {store.scan(store.file_of(context, table))} AS t({given})"
        )
        read = self._readings(rules, arguments)
        values = (
            f"{read[name].value if name in read else f'c{place}'} AS v{place}"
            for name, place in self.places.items()
        )
        connection.execute(f"CREATE TEMP VIEW typed AS SELECT *, {', '.join(values)} FROM given")
        typed = connection.sql("FROM typed")
        self.types = types = dict(zip(typed.columns, map(str, typed.types), strict=True))

        self.checks: list[_Check] = []
        for name, place in self.places.items():
            misfit = read[name].is_misfit if name in read and read[name].kind != "text" else "false"
            if name in required:
                self.checks.append(_Check(f"{name} is missing", f"{self._is_blank(name)} AND NOT {misfit}"))
            if misfit != "false":
                self.checks.append(_Check(f"{name} is not {read[name].noun}", misfit))
            if name in rules:
                if types[f"v{place}"] in ("FLOAT", "DOUBLE") and rules[name].type:
                    self.checks.append(_Check(f"{name} is not finite", f"NOT isfinite(v{place})"))
                self.checks += _value_checks(name, rules[name], f"v{place}", types[f"v{place}"])

    def _is_blank(self, name: str) -> str:
        value = f"v{self.places[name]}"
        return _is_blank(value, self.types[value])

    def _readings(
        self, rules: dict[str, Rule], conventions: interpreting.Conventions
    ) -> dict[str, interpreting.Reading]:
        columns = []
        for name, rule in rules.items():
            sql_type, cell = self.table.columns[name], f"c{self.places[name]}"
            if rule.type and not re.fullmatch(_ALREADY[rule.type], sql_type):
                mark = "." if is_numeric(sql_type) else None
                columns.append(interpreting.Column(name, text_of(cell), rule.type, mark))
        return interpreting.settle(self.connection, "given", columns, conventions)

    def find_bad_rows(self) -> dict[str, int]:
        """Fills the table `bad`. Returns how many rows have each reason, the commonest first."""
        cases = [f"if({check.fails}, {literal(check.reason)}, NULL)" for check in self.checks] or ["NULL"]
        any_fails = " OR ".join(f"({check.fails})" for check in self.checks) or "false"
        self.connection.execute(
            f"CREATE TEMP TABLE bad AS SELECT line, list_filter([{', '.join(cases)}]::VARCHAR[], "
            f"lambda r: r NOT NULL) AS reasons FROM typed WHERE {any_fails}"
        )
        for key in self.keys:
            cells = [f"v{self.places[name]}" for name in key]
            self.connection.execute(
                f"INSERT INTO bad SELECT line, [{literal(' and '.join(key) + ' seen before')}] "
                f"FROM typed ANTI JOIN bad USING (line) WHERE NOT ({' AND '.join(map(self._is_blank, key))}) "
                f"QUALIFY line > min(line) OVER (PARTITION BY {', '.join(cells)})"
            )
        self.connection.execute(
            f"SET VARIABLE bad_lines = (SELECT bitstring_agg(line, 0, {self.table.rows}) FROM bad)"
        )
        reasons = "SELECT unnest(reasons) AS reason FROM bad"
        query = f"SELECT reason, count(*) FROM ({reasons}) GROUP BY 1 ORDER BY 2 DESC, 1"
        return dict(self.connection.execute(query).fetchall())

    def _columns(self, prefix: str) -> str:
        return ", ".join(f"{prefix}{place} AS {quoted(name)}" for name, place in self.places.items())

    def good(self, *, are_all: bool) -> store.Relation:
        where = "" if are_all else f"WHERE NOT {_IS_BAD}"
        return self.connection.sql(f"SELECT {self._columns('v')} FROM (FROM typed {where})")

    def bad(self) -> store.Relation:
        reason = quoted(unused("reason", self.places))
        return self.connection.sql(
            f"SELECT {self._columns('c')}, array_to_string(reasons, '; ') AS {reason} "
            f"FROM (FROM given WHERE {_IS_BAD}) POSITIONAL JOIN (SELECT reasons FROM bad ORDER BY line)"
        )


@tool(risk="read", stops_itself=True, values=("kept", "dropped", "bad_share"))
def validate(context: Context, arguments: Validate) -> Output:
    """Keep the rows of a table that meet the rules. The others are set aside, each with its reasons."""
    table = context.table(arguments.table)
    if not table.columns:
        kept, aside, reasons = (
            store.save_rows(context, [], [*arguments.columns, *arguments.required, *arguments.unique]),
            None,
            {},
        )
    else:
        with engine.taking_turns(context), store.connect(context, {}) as connection:
            checker = _Checker(connection, context, table, arguments)
            reasons = checker.find_bad_rows()
            aside = store.save(context, checker.bad()) if reasons else None
            kept = store.save(context, checker.good(are_all=not reasons))
    dropped = aside.rows if aside else 0
    share = dropped / (table.rows or 1)
    why = listed((f"{reason} ({count:,})" for reason, count in reasons.items()), 5)
    if aside and share > arguments.max_bad:
        raise ToolError(
            f"{dropped:,} of {counted(table.rows)} are bad, and `max_bad` is {arguments.max_bad * 100:g}%: "
            f"{why}. They are in {context.path(aside.file)}"
        )
    return Output(
        summary=f"{counted(kept.rows)} kept, "
        + (f"{dropped:,} dropped: {why}" if dropped else "none dropped"),
        table=kept,
        aside=aside,
        values={"kept": kept.rows, "dropped": dropped, "bad_share": share},
    )
