"""A database's result as a table on disk."""

from collections.abc import Iterable, Sequence
from typing import Any

from prefect_digest.tools.context import Context
from prefect_digest.tools.output import Table
from prefect_digest.tools.tables.store import save_rows


def save_result(context: Context, result: Any, batches: Iterable[Sequence[Any]]) -> Table:
    names = list(result.keys())
    return save_rows(context, (dict(zip(names, row, strict=True)) for batch in batches for row in batch))
