"""Types of arguments that several table tools take."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, WithJsonSchema

from prefect_digest import secrets
from prefect_digest.jobs.fields import as_list
from prefect_digest.jobs.spec import key_of


def _fraction(written: Any) -> float:
    match = re.fullmatch(r"(\d{1,9}(?:[.,]\d{1,9})?)\s*([%％]?)", str(written).strip())
    if not match:
        raise ValueError(f"'{written}' is not a share such as 5%")
    number = float(match[1].replace(",", "."))
    if not match[2] and number > 1:
        raise ValueError(f"write {match[1]}% if that is meant")
    return number / 100 if match[2] else number


_AS_TYPED = WithJsonSchema({"type": ["string", "number"], "examples": ["5%"]})
Names = Annotated[list[str], BeforeValidator(as_list)]
Ratio = Annotated[float, BeforeValidator(_fraction), _AS_TYPED]
Share = Annotated[float, Field(le=1), BeforeValidator(_fraction), _AS_TYPED]

_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
_ENDINGS = {
    "csv": "csv tsv txt tab psv",
    "excel": "xlsx xlsm xlsb xls ods",
    "json": "json",
    "jsonl": "jsonl ndjson",
    "parquet": "parquet pq",
}
_FORMATS = {ending: name for name, endings in _ENDINGS.items() for ending in endings.split()}


def _delimiter_name(written: Any) -> str:
    """By name, because a job's text is trimmed."""
    names = {mark: name for name, mark in _DELIMITERS.items()} | {"\\t": "tab"}
    name = names.get(str(written), str(written))
    if name.lower() not in _DELIMITERS and (len(name) != 1 or name in '"\r\n'):
        raise ValueError(f"a delimiter is one character, or one of {', '.join(_DELIMITERS)}")
    return name


def delimiter_of(name: str) -> str:
    return _DELIMITERS.get(name.lower(), name)


def format_of(path: Path) -> str | None:
    return _FORMATS.get(path.name.lower().removesuffix(".gz").rpartition(".")[2])


def filled_in(path: Path) -> Path:
    """With each `${NAME}` replaced. One that stands for an absolute path starts the path anew."""
    return Path(*(secrets.expand(part) for part in path.parts))


Delimiter = Annotated[str, BeforeValidator(_delimiter_name)]
Format = Annotated[
    Literal["csv", "excel", "json", "jsonl", "parquet"],
    BeforeValidator(lambda written: _FORMATS.get(key_of(written), key_of(written))),
]
