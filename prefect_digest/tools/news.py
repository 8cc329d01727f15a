"""`brief`: news as a step. It only reads; the pipeline's report records what it found."""

from datetime import timedelta
from typing import Self

from prefect_digest import chores
from prefect_digest.jobs.brief import Brief
from prefect_digest.jobs.fields import Duration
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.spec import Spec
from prefect_digest.memory import selection as memory
from prefect_digest.memory.selection import Selection
from prefect_digest.records import Item, Record
from prefect_digest.sources import collect
from prefect_digest.sources.collect import Found
from prefect_digest.sources.source import Sources
from prefect_digest.sources.trust import Domains
from prefect_digest.tools.context import Context
from prefect_digest.tools.output import Output
from prefect_digest.tools.tool import tool

_COLUMNS = ("title", "kind", "url", "published", "articles")


class News(Spec):
    sources: Sources = []
    """What to read, as in a brief. Left out: a web search for the topic."""
    topic: str | None = None
    """What to report on. Left out: the job's."""
    lookback: Duration = timedelta(days=7)
    """Dated items older than this are not news. Left out: the job's."""
    allow_domains: Domains = []
    """If given, only links at these domains are reported and followed."""
    deny_domains: Domains = []
    """Links at these domains are neither reported nor followed."""

    def resolved(self) -> Self:
        """Each source fills in its own secrets, so that one which lacks its secret fails alone."""
        return self

    def brief_for(self, job: Job) -> Brief:
        """The brief that shares this job's name, and so its memory. Raises `ValueError`."""
        shared = {name: value for name, value in job if name in Brief.model_fields.keys() - {"kind"}}
        own = {name: getattr(self, name) for name in self.model_fields_set}
        made = Brief.model_construct(**shared | own)
        if not (made.sources or made.topic):
            raise ValueError("give 'sources' to read, or a 'topic' to search for")
        for source in made.sources:
            source.check_job(made)
        return made


class Gathered(Record):
    """The step's file."""

    found: Found
    articles: list[Item]
    selection: Selection


@tool(risk="read", timeout="15m", reserved=("sources",), values=("stories", "new", "updates"))
def brief(context: Context, arguments: News) -> Output:
    """Find the stories that the job has not told yet."""
    from prefect_digest.tools.tables.store import save_rows

    job, ledger = arguments.brief_for(context.job), context.ledger
    with chores.offered(memory.preparations(job)):
        found = collect.search(job, ledger, context.now)
        found.check_some_answered()
        articles = collect.read(job, ledger, memory.entries_to_read(job, ledger, found.items), context.now)
    selection = memory.select(job, ledger, articles, context.now)
    file = context.new_file(".json")
    gathered = Gathered(found=found.model_copy(update={"items": []}), articles=articles, selection=selection)
    context.path(file).write_text(gathered.model_dump_json(), "utf-8")
    stories = selection.stories
    rows = (
        dict(
            zip(
                _COLUMNS,
                (each.title, each.kind, each.items[0].url, each.items[0].published, len(each.items)),
                strict=True,
            )
        )
        for each in stories
    )
    updates = sum(story.kind == "update" for story in stories)
    return Output(
        summary=f"{len(stories)} {'story' if len(stories) == 1 else 'stories'} to tell",
        table=save_rows(context, rows, _COLUMNS),
        values={"stories": len(stories), "new": len(stories) - updates, "updates": updates},
        files=[file],
    )
