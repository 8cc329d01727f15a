"""The cases of a development against a retelling, which tests, a benchmark and a fit share."""

import tomllib
from pathlib import Path

from tests.support.desk import Desk, article

_FOLDER = Path(__file__).parent.parent / "memory"


def cases_in(name):
    return tomllib.loads((_FOLDER / f"{name}_cases.toml").read_text(encoding="utf-8"))


def parsed(written, **fields):
    return article(*written.split(" // "), **fields)


def pairs(part):
    """The told article, the later one, and whether that is news."""
    return [
        (case["told"], case[kind], kind == "development")
        for case in cases_in("development")[part]
        for kind in ("development", "retelling")
        if kind in case
    ]


def shown(ledger, pairs):
    """For each pair, whether the later article is reported a day after the told one."""
    desks = (Desk(ledger, name=f"case-{number}") for number in range(len(pairs)))
    return [
        bool(desk.run([parsed(told)]) and desk.run([parsed(later)]))
        for desk, (told, later, _) in zip(desks, pairs, strict=True)
    ]
