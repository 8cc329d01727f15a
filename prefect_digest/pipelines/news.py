"""The stories of a `brief` step, on their way into the pipeline's report."""

from dataclasses import dataclass

from sqlalchemy import Connection

from prefect_digest import storage
from prefect_digest.jobs.brief import Brief
from prefect_digest.memory import selection as memory
from prefect_digest.pipelines.board import Board
from prefect_digest.records import Report
from prefect_digest.reports.writing import write
from prefect_digest.sources import collect
from prefect_digest.tools.news import Gathered, News


@dataclass(frozen=True)
class Stories:
    board: Board
    job: Brief
    gathered: Gathered

    def added_to(self, report: Report) -> Report:
        stories, failures = self.gathered.selection.stories, [*report.failures, *self.gathered.found.failures]
        written = write(self.job, self.board.ledger, report.id, stories, failures, self.board.now)
        return written.model_copy(
            update=report.model_dump(include={"alert", "condition"}) | {"exhibits": report.exhibits}
        )

    def record(self, connection: Connection, report: Report | None) -> bool:
        """False, with nothing recorded, if a draft has been decided since the stories were chosen."""
        selection = self.gathered.selection
        if not memory.is_current(connection, self.job.name, selection):
            return False
        collect.record(connection, self.job.name, self.gathered.found)
        memory.record(connection, self.job, selection, report, self.board.now)
        return True


def stories_of(board: Board, id: str, file: str) -> Stories:
    """What the step found, judged again if the job's memory has changed since."""
    arguments = board.call(board.graph.steps[id]).arguments
    assert isinstance(arguments, News)
    job, ledger = arguments.brief_for(board.job), board.ledger
    gathered = Gathered.model_validate_json(storage.fetch(ledger, file).read_bytes())
    with ledger.reading() as connection:
        is_current = memory.is_current(connection, job.name, gathered.selection)
    if not is_current:
        articles = memory.unseen_items(job, ledger, gathered.articles)
        gathered = gathered.model_copy(update={"selection": memory.select(job, ledger, articles, board.now)})
    return Stories(board, job, gathered)
