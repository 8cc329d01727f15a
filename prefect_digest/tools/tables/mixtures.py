"""A sheet's column that is part values and part text, as a spreadsheet leaves a file from another country."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Any

from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.phrases import shown
from prefect_digest.tools.tables.interpreting import Conventions

_DOUBTFUL = re.compile(
    r"\s*(?:(?P<number>-?[1-9]\d{0,2}[.,]\d{3})|(?P<a>\d\d?)[-/.](?P<b>\d\d?)[-/.]\d{4}(?: [\d:]+)?)\s*"
)


class Mixtures:
    def __init__(self) -> None:
        self.with_fractions: set[int] = set()
        self._could_be_swapped: dict[int, bool] = {}
        self._numbers: dict[int, str] = {}
        self._days: dict[int, str] = {}

    def observe(self, line: int, row: Sequence[Any]) -> None:
        for place, cell in enumerate(row):
            if type(cell) is float:
                if not cell.is_integer():
                    self.with_fractions.add(place)
            elif isinstance(cell, date):
                self._could_be_swapped[place] = self._could_be_swapped.get(place, True) and cell.day <= 12
            elif type(cell) is str and (found := _DOUBTFUL.fullmatch(cell)):
                if found["number"]:
                    self._numbers.setdefault(place, f"{shown(cell)} in row {line}")
                elif max(int(found["a"]), int(found["b"])) > 12:
                    self._days.setdefault(place, f"{shown(cell)} in row {line}")
                else:  # The spreadsheet would have taken this one for a date too.
                    self._could_be_swapped[place] = False

    def refuse_doubts(self, conventions: Conventions) -> None:
        for place, cell in self._numbers.items():
            if place in self.with_fractions and not conventions.decimal:
                raise ToolError(
                    f"{cell} is text among numbers, and could have a decimal mark or a thousands mark; "
                    'say `decimal: "."` or `decimal: ","`'
                )
        for place, cell in self._days.items():
            if self._could_be_swapped.get(place) and not conventions.dates:
                raise ToolError(
                    f"{cell} is text among dates that are all on the 1st to 12th, as if a spreadsheet had "
                    "swapped their days and months; import it again, or if they are right give `dates`"
                )
