"""A job's memory, for Python users and the `memory` command."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

from pydantic import AwareDatetime, ValidationError
from sqlalchemy import select

from prefect_digest.errors import DigestError, NotFound
from prefect_digest.ledger import Ledger, open_ledger, upsert
from prefect_digest.ledger import memories as tables
from prefect_digest.ledger.stories import entries, entries_where
from prefect_digest.memory import upkeep, words
from prefect_digest.memory.identity import storable, text_id
from prefect_digest.memory.settings import MemorySettings
from prefect_digest.records import Record, Story

if TYPE_CHECKING:
    from langchain_core.retrievers import BaseRetriever

    from prefect_digest.memory.recall import Recalled
    from prefect_digest.memory.stats import Stats

# Unrelated texts score about 0, give or take 0.07.
_LEAST_SIMILARITY = 0.2
_LEAST_HASHED_SIMILARITY = 0.05


class Told(Record):
    """A story as one delivered report gave it."""

    at: AwareDatetime
    report: str
    story: Story


class Memory:
    """What a job has told and learnt, and what its readers like.

    `job` is a job, or its name or file. A name that no job has gets default settings. A `reader` sees the
    job's memory and their own; what they store is theirs alone. A time without a zone is in the job's.
    """

    def __init__(
        self,
        job: MemorySettings | str | PathLike[str],
        reader: str | None = None,
        ledger: Ledger | None = None,
    ) -> None:
        self.ledger = ledger or open_ledger()
        self.job = job if isinstance(job, MemorySettings) else _settings(self.ledger, str(job))
        self.reader = storable(self.job.memory.reader if reader is None else reader.strip())
        self._named_reader = self.reader if reader and self.reader else None

    def remember(
        self, text: str, *, source: str = "", confidence: float = 1.0, at: datetime | None = None
    ) -> str:
        """Store a conclusion, and return its id."""
        if not text.strip():
            raise DigestError("there is nothing to remember: the text is empty")
        if not 0 <= confidence <= 1:
            raise DigestError(f"a confidence is from 0 to 1, not {confidence}")
        at = self._time(at)
        id = text_id(text, source, at.isoformat())
        row = {"id": id, "title": "", "text": storable(text.strip()), "source": storable(source)}
        with self.ledger.writing() as connection:
            tables.join_pool(connection, self.job.name, self.job.memory.share)
            tables.add_memories(
                connection, self.job.name, self.reader, [row | {"at": at, "confidence": confidence}]
            )
        return id

    def recall(
        self,
        query: str,
        count: int = 10,
        *,
        now: datetime | None = None,
        least_similarity: float | None = None,
    ) -> list["Recalled"]:
        """The conclusions that bear on `query`, ranked exactly by similarity times decay."""
        from prefect_digest.memory.embedding import embedder_for
        from prefect_digest.memory.recall import recall
        from prefect_digest.memory.vectors import searchable_spaces

        if not query.strip() or count < 1:
            raise DigestError("a search needs some words to look for, and a count of at least 1")
        spaces = searchable_spaces(self.ledger, self.job, self.reader)
        if not spaces:
            return []
        embedder = embedder_for(self.job.memory.embedding_model)
        vector, asked = embedder.embed([query])[0], words.terms(query) or [query.strip()]
        # Hashed text can look alike by chance, so it must also have a term in common.
        hashed = words.is_mostly_unspaced(query) and not embedder.is_multilingual
        if least_similarity is None:
            least_similarity = _LEAST_HASHED_SIMILARITY if hashed else _LEAST_SIMILARITY
        found = [
            each
            for space in spaces
            for each in recall(
                self.ledger,
                space,
                vector,
                count=count,
                now=self._time(now),
                half_life=self.job.memory.half_life,
                least_similarity=least_similarity,
                accepts=lambda text: not hashed or any(term in words.normal(text).lower() for term in asked),
            )
        ]
        return sorted(found, key=lambda each: -each.score)[:count]

    def as_retriever(self, count: int = 4) -> "BaseRetriever":
        """`recall` as a LangChain retriever."""
        from prefect_digest.memory.retriever import MemoryRetriever

        return MemoryRetriever(memory=self, k=count)

    def told(self, since: datetime | None = None, until: datetime | None = None) -> list[Told]:
        """Each story of each report delivered after `since` and up to `until`, oldest first."""
        conditions = [entries.c.job == self.job.name, entries.c.state == "told"]
        if since:
            conditions.append(entries.c.changed_at > self._time(since))
        if until:
            conditions.append(entries.c.changed_at <= self._time(until))
        with self.ledger.reading() as connection:
            found = entries_where(connection, *conditions)
        found.sort(key=lambda entry: (entry.changed_at, -entry.story.score))
        return [Told(at=entry.changed_at, report=entry.report, story=entry.story) for entry in found]

    def feedback(self, direction: Literal["more", "less"], about: str, *, at: datetime | None = None) -> str:
        """Rank stories like `about` higher or lower: a story's id, an article's link, or any words.

        Returns the headline or words that it was taken to mean.
        """
        from prefect_digest.memory.taste import subject_of

        if direction not in ("more", "less") or not about.strip():
            raise DigestError("feedback is 'more' or 'less', and says of what")
        with self.ledger.writing() as connection:
            subject = subject_of(connection, self.job.name, storable(about.strip()))
            tables.join_pool(connection, self.job.name, self.job.memory.share)
            given = {"liking": 1 if direction == "more" else -1, "at": self._time(at)}
            upsert(connection, tables.feedback, [self._owner | subject | given])
        return str(subject["text"])

    def prefer(self, name: str, value: str, *, at: datetime | None = None) -> None:
        """State a preference, such as `style`, in place of any older one. An empty value withdraws it."""
        name, at = storable(name.strip().lower()), self._time(at)
        if not name:
            raise DigestError("a preference needs a name, such as style")
        row = self._owner | {"name": name, "value": storable(value.strip()), "at": at}
        with self.ledger.writing() as connection:
            tables.join_pool(connection, self.job.name, self.job.memory.share)
            tables.keep_newest(connection, tables.preferences, [row])

    def preferences(self) -> dict[str, str]:
        """The newest value of each stated preference. The reader's own come before the job's."""
        table = tables.preferences
        with self.ledger.reading() as connection:
            jobs = tables.pool(connection, self.job.name, self.job.memory.share)
            visible = select(table).where(table.c.job.in_(jobs), table.c.reader.in_(["", self.reader]))
            rows = connection.execute(visible.order_by(table.c.reader, table.c.at)).all()
        newest = {(row.reader, row.name): row.value for row in rows}
        return {name: value for (_, name), value in newest.items() if value}

    def stats(self) -> "Stats":
        """How much the job holds, for all of its readers."""
        from prefect_digest.memory.stats import stats_of

        return stats_of(self.job, self.ledger)

    def rebuild(self) -> None:
        """Build the index again from the ledger."""
        upkeep.update_index(self.job, self.ledger, rebuild=True)

    def forget(self, id: str | None = None, *, reader: str | None = None) -> None:
        """Forget one conclusion, or all that one reader stored, or else everything: the job starts again.

        `reader` is by default the one that this memory was opened for, if one was named.
        """
        from prefect_digest.memory import forgetting

        reader = self._named_reader if reader is None else reader
        if id is not None:
            forgetting.forget_conclusion(
                self.ledger, self.job.name, self.reader if reader is None else reader, id
            )
        elif reader is not None:
            forgetting.forget_reader(self.ledger, self.job.name, reader)
        else:
            forgetting.forget_job(self.ledger, self.job.name)

    def export(self, *, reader: str | None = None) -> Iterator[str]:
        """All that the job holds, or all that one reader stored, as JSON lines. `reader` as in `forget`."""
        from prefect_digest.memory.transfer import export_lines

        reader = self._named_reader if reader is None else reader
        if reader and reader not in self.stats().readers:
            raise NotFound(
                f"the job {self.job.name} has no reader '{reader}'; `memory stats` lists its readers"
            )
        return export_lines(self.ledger, self.job.name, reader)

    def import_lines(self, lines: Iterable[str | bytes]) -> int:
        """Add what `export` gave, or lines such as `{"text": "..."}`, all or none. Returns their number."""
        from prefect_digest.memory.transfer import import_lines

        count = import_lines(self.ledger, self.job, self.reader, lines, self._time(None))
        upkeep.update_index(self.job, self.ledger)
        return count

    @property
    def _owner(self) -> dict[str, Any]:
        return {"job": self.job.name, "reader": self.reader}

    def _time(self, given: datetime | None) -> datetime:
        if given is None:
            return datetime.now(UTC)
        return (given if given.tzinfo else given.replace(tzinfo=self.job.zone)).astimezone(UTC)


def _settings(ledger: Ledger, name_or_file: str) -> MemorySettings:
    from prefect_digest.jobs.registry import find_job

    try:
        return find_job(ledger, name_or_file)
    except NotFound as unknown:
        try:
            return MemorySettings(name=name_or_file)
        except ValidationError:
            raise unknown from None
