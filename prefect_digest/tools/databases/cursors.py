"""How far a query has read along a column that only grows."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from prefect_digest.sources.links import digest
from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import ToolError

_SUFFIX = ".ties.json"
_LEAST_UNIX_TIME = 10**9


class Progress:
    """Rows that tie with the last one read may come later, as in the same second of an `updated_at`.

    So that value is asked for again, and the rows that were given then are known by their hashes.
    """

    def __init__(self, context: Context, column: str | None, start: Any) -> None:
        self._context, self._column = context, column
        previous = context.previous if column else None
        self._has_ties = previous is not None and previous.cursor is not None
        self.after: Any = previous.cursor if previous and self._has_ties else start
        self._given: Counter[str] = Counter()
        self._greatest: Any = None
        self._ties: list[str] = []
        if previous and self._has_ties:
            files = [context.path(file) for file in previous.files if file.endswith(_SUFFIX)]
            noted = json.loads(files[0].read_bytes()) if files and files[0].exists() else None
            if noted and noted["column"] != column:  # An edited job: another column's value means nothing.
                self._has_ties, self.after = False, start
            elif noted is None or noted["rows"] is None:
                self._has_ties = False
            else:
                self._given.update(noted["rows"])

    def may_have_new_ties(self, count_ties: Callable[[], int]) -> bool:
        """A row that keeps its serial number is the same row, however it has changed."""
        is_serial = isinstance(self.after, int) and self.after < _LEAST_UNIX_TIME
        return self._has_ties and (not is_serial or count_ties() > self._given.total())

    def following(self, batches: Iterable[Sequence[Any]], place: int, drops: bool) -> Iterator[Sequence[Any]]:
        """The batches, less the rows that the last run gave if it `drops`."""
        owed = self._given.copy() if drops else Counter()
        for batch in batches:
            self._note(batch, place)
            if owed:
                batch = [row for row in batch if _plain(row[place]) != self.after or not _takes(owed, row)]
            yield batch

    def _note(self, batch: Sequence[Any], place: int) -> None:
        values = [row[place] for row in batch]
        try:
            greatest = max(value for value in (self._greatest, *values) if value is not None)
        except ValueError:
            return
        except TypeError:
            raise ToolError(f"the cursor column '{self._column}' mixes kinds of values") from None
        if greatest != self._greatest:
            self._greatest, self._ties = greatest, []
        self._ties += [_mark(row) for row, value in zip(batch, values, strict=True) if value == greatest]

    @property
    def reached(self) -> Any:
        return _plain(self.after if self._greatest is None else self._greatest)

    def save_ties(self) -> list[str]:
        """A step that reaches no cursor inherits its last one, which the note then gives to no column."""
        previous = self._context.previous
        if self.reached is None and (previous is None or previous.cursor is None):
            return []
        file = self._context.new_file(_SUFFIX)
        earlier = list(self._given.elements()) if self._has_ties else None
        note = {
            "column": None if self.reached is None else self._column,
            "rows": earlier if self._greatest is None else self._ties,
        }
        self._context.path(file).write_text(json.dumps(note))
        return [file]


def _plain(value: Any) -> Any:
    """As JSON that the database reads back exactly."""
    return value if value is None or isinstance(value, int | float | str) else str(value)


def _mark(row: Sequence[Any]) -> str:
    return digest(*(bytes(each) if isinstance(each, memoryview) else each for each in row))


def _takes(owed: Counter[str], row: Sequence[Any]) -> bool:
    mark = _mark(row)
    if mark not in owed:
        return False
    owed[mark] -= 1
    if not owed[mark]:
        del owed[mark]
    return True
