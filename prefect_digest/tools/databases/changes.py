"""A change to one table: worked out once, then either shown to its approver or made."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy.exc import DBAPIError

from prefect_digest.records import Cell, Exhibit
from prefect_digest.tools.databases.journal import Journal
from prefect_digest.tools.databases.target import Target
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.output import Output, Plan
from prefect_digest.tools.phrases import counted

_SAMPLE_ROWS = 10
_LONGEST_CELL = 2000
_VERBS = {"added": "add", "changed": "change", "deleted": "delete"}


@dataclass
class Change:
    target: Target
    key: list[str]
    names: list[str] = field(default_factory=list)
    """The columns that are written, besides the key."""
    parts: dict[str, str] = field(default_factory=dict)
    """Temporary tables: the rows to be `added` and `deleted`, and those to change `before` and `after`."""
    counts: Counter[str] = field(default_factory=Counter)
    """Of each thing that this kind of change may do to a row."""

    @property
    def whole(self) -> list[str]:
        """All that a row holds."""
        return list(dict.fromkeys([*self.key, *self.target.writable]))

    def columns_of(self, part: str) -> list[str]:
        return self.whole if part == "deleted" else [*self.key, *self.names]

    @property
    def is_empty(self) -> bool:
        return not any(self.counts[kind] for kind in _VERBS)

    def plan(self) -> Plan:
        target = self.target
        if self.is_empty:
            return Plan(summary=f"Change nothing in {target.label}.", needless=self.output())
        basis = hashlib.sha256(repr((target.address, self.key, self.names)).encode())
        for part in self.parts:
            for batch in target.batches(self._in_order(part)):
                basis.update(repr((part, batch)).encode())
        doing = [
            f"{verb} {counted(self.counts[kind], 'row')}"
            for kind, verb in _VERBS.items()
            if self.counts[kind]
        ]
        return Plan(
            summary=f"{' and '.join(doing).capitalize()} in {target.label}{_rest(self.counts)}.",
            exhibits=list(self._samples()),
            basis=basis.hexdigest(),
        )

    def _in_order(self, part: str) -> str:
        """The key alone may not settle the order of deleted rows."""
        target, names = self.target, self.columns_of(part)
        order = f"{target.listed(self.key, 's')}, {target.exact(names, 's')}" if self.key else "1"
        return f"SELECT {target.exact(names, 's')} FROM {self.parts[part]} s ORDER BY {order}"

    def _sample(self, part: str) -> list[list[Cell]]:
        rows = self.target.run(f"{self._in_order(part)} LIMIT {_SAMPLE_ROWS}")
        return [list(map(_shown, row)) for row in rows]

    def _samples(self) -> Iterator[Exhibit]:
        for kind, verb in _VERBS.items():
            if not (total := self.counts[kind]):
                continue
            if kind == "changed":
                pairs = list(zip(self._sample("before"), self._sample("after"), strict=True))
                places = [
                    place
                    for place in range(len(self.key), len(self.key) + len(self.names))
                    if total > len(pairs) or any(old[place] != new[place] for old, new in pairs)
                ]
                names = self.columns_of("after")
                columns = self.key + [
                    f"{names[place]} {when}" for place in places for when in ("before", "after")
                ]
                rows = [
                    old[: len(self.key)] + [row[place] for place in places for row in (old, new)]
                    for old, new in pairs
                ]
            else:
                columns, rows = self.columns_of(kind), self._sample(kind)
            title = f"Rows to {verb} in {self.target.label}"
            yield Exhibit(
                title=title,
                step=self.target.context.step,
                columns=columns,
                rows=rows,
                total_rows=total,
                note=f"Database: {self.target.database}",
            )

    def make(self) -> Output:
        target, key, parts = self.target, self.key, self.parts
        kept: dict[str, str] = {}

        def as_stored(names: list[str], part: str) -> str:
            """After defaults and triggers, which is what an undo will find."""
            return f"SELECT {target.exact(names, 't')} FROM {target.rows_among(parts[part], key)}"

        if self.counts["deleted"]:
            target.run(f"DELETE FROM {target.rows_among(parts['deleted'], key)}")
            self._refuse_skipped(target.count(target.rows_among(parts["deleted"], key)))
            kept["deleted"] = self._in_order("deleted")
        if self.counts["changed"]:
            self._refuse_skipped(self.counts["changed"] - target.update_from(parts["after"], key, self.names))
            kept |= {"before": self._in_order("before"), "after": as_stored(key + self.names, "after")}
        if self.counts["added"]:
            names = target.listed(key + self.names)
            target.run(
                f"{target.verb('INSERT')} INTO {target.sql} ({names}) SELECT {names} FROM {parts['added']}"
            )
            kept["added"] = as_stored(self.whole, "added")
        return self.commit(kept)

    def _refuse_skipped(self, rows: int) -> None:
        if rows > 0:
            raise ToolError(
                f"a trigger or row policy of {self.target.label} passed over {counted(rows)}; "
                "nothing was changed"
            )

    def commit(self, kept: dict[str, str]) -> Output:
        """`kept` has a SELECT for each part of the journal."""
        target = self.target
        if kept:
            heading = {"address": target.address, "key": self.key, "names": self.names, "whole": self.whole}
            parts: Any = {part: target.batches(select) for part, select in kept.items()}
            journal = Journal.write(target.context, heading | {"counts": self.counts}, parts)
            target.context.keep_files()
            try:
                target.connection.commit()
            except DBAPIError as error:
                if not error.connection_invalidated:  # If it was, nobody knows whether this was committed.
                    journal.spend()
                raise
        return self.output()

    def output(self) -> Output:
        """If an attempt was killed after its commit, the next reports that work as the step's."""
        journals = Journal.of_step(self.target.context)
        counts = Counter(journals[-1].heading["counts"]) if journals and self.is_empty else self.counts
        done = [f"{counted(counts[kind], 'row')} {kind}" for kind in _VERBS if counts[kind]]
        files = [journal.file for journal in journals]
        return Output(
            summary=f"{', '.join(done) or 'nothing changed'} in {self.target.label}{_rest(counts)}",
            values=dict(counts),
            files=files,
            undo=list(files) or None,
        )


def _rest(counts: Counter[str]) -> str:
    wording = {"unchanged": "unchanged", "absent": "not there"}
    return "".join(f"; {counts[kind]:,} {words}" for kind, words in wording.items() if counts[kind])


def _shown(value: Any) -> Cell:
    if isinstance(value, bytes):
        value = f"\\x{value[:_LONGEST_CELL].hex()}"
    return f"{value[:_LONGEST_CELL]}…" if isinstance(value, str) and len(value) > _LONGEST_CELL else value


def upserting(target: Target, staged: str, key: list[str], names: list[str]) -> Change:
    """Add the staged rows whose key is new, and change those that differ."""
    _refuse_repeats(target, f"{staged} s", key, "s", "the input")
    joined = f"{staged} s JOIN {target.sql} t ON {target.matching(key, 't', 's')}"
    _refuse_repeats(target, joined, key, "t", target.label)
    differing = f"FROM {joined} WHERE {target.differing(names, 's', 't')}"
    new_values = ", ".join(filter(None, [target.selected(key), target.selected(names, "s")]))
    parts = {
        "added": target.keep(
            f"SELECT {target.selected(key + names, 's')} FROM {staged} s"
            f" LEFT JOIN {target.sql} t ON {target.matching(key, 't', 's')}"
            f" WHERE t.{target.quoted(key[0])} IS NULL",
            key,
        ),
        "before": target.keep(f"SELECT {target.selected(key + names)} {differing}", key),
        "after": target.keep(f"SELECT {new_values} {differing}", key),
    }
    added, changed = target.count(parts["added"]), target.count(parts["after"])
    if added:
        refuse_gaps(target, parts["added"], key + names, is_new=True)
    refuse_gaps(target, parts["after"], names, is_new=False)
    counts = Counter(added=added, changed=changed, unchanged=target.count(staged) - added - changed)
    return Change(target, key, names, parts, counts)


def deleting(target: Target, staged: str, key: list[str]) -> Change:
    """Delete every row that has one of the staged keys."""
    change = Change(target, key)
    doomed = target.keep(f"SELECT {target.selected(change.whole)} FROM {target.rows_among(staged, key)}", key)
    absent = (
        f"{staged} s LEFT JOIN {target.sql} t ON {target.matching(key, 't', 's')}"
        f" WHERE t.{target.quoted(key[0])} IS NULL"
    )
    change.parts["deleted"] = doomed
    change.counts = Counter(deleted=target.count(doomed), absent=target.count(absent))
    for table, test in dependence(target, doomed, key) if change.counts["deleted"] else ():
        if needed := target.count(f"{target.rows_among(doomed, key)} AND {test}"):
            raise ToolError(
                f"{table} refers to {needed:,} of the rows to delete, and an undo could not bring its rows "
                "back; delete or change those first"
            )
    return change


def dependence(target: Target, doomed: str, key: Sequence[str]) -> Iterator[tuple[str, str]]:
    """For each table that refers to the target, a test of whether a row of it that stays refers to `t`."""
    for table, sql, foreign in target.referrers():
        ours = target.listed(foreign["referred_columns"] or target.primary_key, "t")
        is_self = (table, foreign["referred_table"]) == (target.name, target.name) and sql.endswith(
            target.sql
        )
        theirs = f"SELECT {target.listed(foreign['constrained_columns'], 'c')} FROM {sql} c"
        if is_self:
            theirs += f" LEFT JOIN {doomed} d ON {target.matching(key, 'c', 'd')}"
            theirs += f" WHERE d.{target.quoted(key[0])} IS NULL"
        yield table, f"({ours}) IN ({theirs})"


def refuse_empty_keys(target: Target, staged: str, key: Sequence[str]) -> None:
    for name in key:
        if empty := target.count(f"{staged} WHERE {target.quoted(name)} IS NULL"):
            raise ToolError(
                f"the key '{name}' is null in {counted(empty, 'row')} of the input; nothing was changed"
            )


def refuse_gaps(target: Target, rows: str, names: Sequence[str], *, is_new: bool) -> None:
    """Before anyone is asked to approve what the database would refuse."""
    for name in target.writable:
        column = target.columns[name]
        if column["nullable"]:
            continue
        is_filled = column["default"] is not None or "identity" in column or [name] == target.primary_key
        if name in names:
            is_lacking = bool(target.count(f"{rows} WHERE {target.quoted(name)} IS NULL"))
        else:
            is_lacking = is_new and not is_filled
        if is_lacking:
            raise ToolError(f"{target.label} needs a value for '{name}' in every row; nothing was changed")


def _refuse_repeats(target: Target, source: str, key: Sequence[str], alias: str, place: str) -> None:
    keys = target.listed(key, alias)
    repeated = target.run(
        f"SELECT count(*), {keys} FROM {source} GROUP BY {keys} HAVING count(*) > 1"
        " ORDER BY 1 DESC LIMIT 1"  # Unordered, PostgreSQL bets on a quick find, and is slow if none.
    )
    found: Any = repeated.first()
    if found:
        shown = ", ".join(f"{name} = {_shown(value)}" for name, value in zip(key, found[1:], strict=True))
        raise ToolError(
            f"the key is not unique: {found[0]:,} rows of {place} have {shown}; nothing was changed"
        )
