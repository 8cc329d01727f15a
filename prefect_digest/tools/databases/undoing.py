"""Taking a change back, row by row, except where someone else has been since."""

from prefect_digest.tools.context import Context
from prefect_digest.tools.databases.changes import dependence
from prefect_digest.tools.databases.journal import Journal
from prefect_digest.tools.databases.reaching import InDatabase
from prefect_digest.tools.databases.target import Target, open_target
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.output import Output
from prefect_digest.tools.phrases import counted

_KEYS_SHOWN = 5


def take_back(context: Context, database: InDatabase, table: str) -> Output:
    journals = Journal.to_undo(context)
    if not journals:
        return Output(summary=f"nothing to take back in {table}", values={"restored": 0, "kept": 0})
    with open_target(context, database, table, "change") as target:
        undo = _Undo(target)
        for journal in journals:
            undo.apply(journal)
        target.connection.commit()
    for journal in journals:
        journal.spend()
    context.keep_files()
    summary = f"{counted(undo.restored, 'row')} taken back in {table}"
    if undo.kept:
        keys = sorted(undo.kept)
        shown = "; ".join(keys[:_KEYS_SHOWN]) + ("; …" if len(keys) > _KEYS_SHOWN else "")
        summary += f"; {counted(len(keys), 'row')} left alone, changed by someone else since ({shown})"
    return Output(summary=summary, values={"restored": undo.restored, "kept": len(undo.kept)})


class _Undo:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.restored = 0
        self.kept: set[str] = set()

    def apply(self, journal: Journal) -> None:
        target, heading = self.target, journal.heading
        if heading["address"] != target.address:
            raise ToolError(
                "the step now names another database or table than it changed; nothing was taken back"
            )
        key, names, whole, counts = (heading[each] for each in ("key", "names", "whole", "counts"))
        # The reverse of the order in which they were made, as a unique value may have passed between rows.
        if counts.get("added"):
            self._remove(target.stage(whole, key, journal.rows("added")), key, whole)
        if counts.get("changed"):
            before, after = (
                target.stage(key + names, key, journal.rows(part)) for part in ("before", "after")
            )
            self._revert(before, after, key, names)
        if counts.get("deleted"):
            self._reinsert(target.stage(whole, key, journal.rows("deleted")), key, whole)

    def _remove(self, added: str, key: list[str], whole: list[str]) -> None:
        target = self.target
        joined = f"FROM {added} s JOIN {target.sql} t ON {target.matching(key, 't', 's')}"
        ours = target.keep(
            f"SELECT {target.selected(key)} {joined} GROUP BY {target.listed(key, 't')}"
            f" HAVING sum(CASE WHEN {target.differing(whole, 's', 't')} THEN 1 ELSE 0 END) = 0",
            key,
        )
        # A row that another has come to refer to would take that one with it.
        for _, test in dependence(target, ours, key):
            needed = f"SELECT {target.listed(key, 't')} FROM {target.sql} t WHERE {test}"
            while target.run(f"DELETE FROM {ours} WHERE ({target.listed(key)}) IN ({needed})").rowcount:
                pass
        self.restored += target.run(f"DELETE FROM {target.rows_among(ours, key)}").rowcount
        self._note_kept(key, joined)

    def _revert(self, before: str, after: str, key: list[str], names: list[str]) -> None:
        target = self.target
        # In two steps: PostgreSQL expects few rows to be intact, and would join them to the rest one by one.
        intact = target.keep(
            f"SELECT {target.selected(key)} FROM {after} s JOIN {target.sql} t"
            f" ON {target.matching(key, 't', 's')} WHERE NOT {target.differing(names, 's', 't')}",
            key,
        )
        ours = target.keep(f"SELECT t.* FROM {before} t WHERE {target.among(intact, key)}", key)
        self.restored += target.update_from(ours, key, names)
        self._note_kept(key, self._unlike(before, key, names))

    def _reinsert(self, deleted: str, key: list[str], whole: list[str]) -> None:
        target, identity = self.target, self.target.primary_key or key
        overriding = "" if target.is_sqlite else "OVERRIDING SYSTEM VALUE"
        self.restored += target.run(
            f"INSERT INTO {target.sql} ({target.listed(whole)}) {overriding}"
            f" SELECT {target.listed(whole, 's')} FROM {deleted} s"
            f" LEFT JOIN {target.sql} t ON {target.matching(identity, 't', 's')}"
            f" WHERE t.{target.quoted(identity[0])} IS NULL ON CONFLICT DO NOTHING"
        ).rowcount
        lacking = (
            f"SELECT {target.exact(whole, 's')} FROM {deleted} s EXCEPT"
            f" SELECT {target.exact(whole, 't')} FROM {target.rows_among(deleted, key)}"
        )
        for batch in target.batches(lacking):
            self.kept.update(
                _described(identity, [row[whole.index(name)] for name in identity]) for row in batch
            )

    def _unlike(self, rows: str, key: list[str], names: list[str]) -> str:
        target = self.target
        return (
            f"FROM {rows} s LEFT JOIN {target.sql} t ON {target.matching(key, 't', 's')}"
            f" WHERE t.{target.quoted(key[0])} IS NULL OR {target.differing(names, 's', 't')}"
        )

    def _note_kept(self, key: list[str], source: str) -> None:
        for batch in self.target.batches(f"SELECT {self.target.exact(key, 's')} {source}"):
            self.kept.update(_described(key, row) for row in batch)


def _described(key: list[str], values: list[object]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in zip(key, values, strict=True))
