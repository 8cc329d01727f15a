"""The shapes of a column's values: 1,234.50 is 9,999.99, and 007 is 099. A million values have a handful."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from prefect_digest.batching import batches
from prefect_digest.tools.tables import dates, numbers
from prefect_digest.tools.tables.names import literal
from prefect_digest.tools.tables.store import Connection

NO_VALUE = ("na", "n/a", "n.a.", "#n/a", "null", "none", "nan", "nat", "nil", "-", "--", "–", "—", "\\n")
"""What stands for a missing number or date. In a column of text these are words like any other."""
BOOLEANS = {"true", "false", "wahr", "falsch"}
_LONGEST = 64
_MOST = 20_000
_NINES = str.maketrans("012345678", "9" * 9)


@dataclass
class Census:
    shapes: dict[str, int] = field(default_factory=dict)
    """How many values have each. Of very many, the shortest."""
    filled: int = 0
    missing: int = 0
    """How many of the filled cells say that there is no value."""


def text_of(cell: str) -> str:
    """SQL for any value as trimmed text, or null if it is blank."""
    text, space = f"{cell}::VARCHAR", r"[\s\p{Z}]"
    trimmed = f"regexp_replace({text}, '^{space}+|{space}+$', '', 'g')"
    return f"nullif(if(regexp_matches({text}, '^{space}|{space}$'), {trimmed}, {text}), '')"


def has_value(cell: str) -> str:
    return f"coalesce(lower({cell}) NOT IN ({', '.join(map(literal, NO_VALUE))}), false)"


def shape_of(cell: str) -> str:
    nines = f"translate({cell}, '012345678', '999999999')"
    return (
        f"CASE WHEN strlen({cell}) > {_LONGEST} THEN '…' "
        f"WHEN regexp_full_match({cell}, '[1-9][0-9]*') THEN repeat('9', strlen({cell})) "
        f"WHEN regexp_matches({cell}, '^\\D*0') THEN regexp_replace({nines}, '9', '0') ELSE {nines} END"
    )


def take_census(connection: Connection, source: str, cells: Sequence[str]) -> list[Census]:
    """Many columns go in one query, since each query opens the whole table."""
    censuses = [Census() for _ in cells]
    for batch in batches(enumerate(cells), 50):
        places, values = (", ".join(map(str, each)) for each in zip(*batch, strict=True))
        found = connection.execute(
            f"SELECT place, {shape_of('v')} AS shape, count(*), sum(count(*)) OVER (PARTITION BY place) "
            f"FROM (SELECT unnest([{places}]) AS place, unnest([{values}]) AS v FROM {source}) "
            "WHERE v NOT NULL GROUP BY place, shape "
            f"QUALIFY row_number() OVER (PARTITION BY place ORDER BY length(shape), shape) <= {_MOST} "
            "ORDER BY place, shape"
        ).fetchall()
        for place, shape, count, filled in found:
            censuses[place].filled = filled
            if shape.lower() in NO_VALUE:
                censuses[place].missing += count
            else:
                censuses[place].shapes[shape] = count
    return censuses


def is_numeral(shape: str) -> bool:
    return any(numbers.parse(shape, mark) for mark in numbers.MARKS)


def is_typed(text: str) -> bool:
    """Whether a value or a shape could be a number, a date or a boolean."""
    if len(text) > _LONGEST:
        return False
    shape = text.translate(_NINES)
    return is_numeral(shape) or bool(dates.parse(shape, "day_first")) or text.lower() in BOOLEANS
