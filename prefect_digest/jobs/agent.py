"""The agent: a goal, the tools that a model may use for it, and its limits."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PrivateAttr, model_validator

from prefect_digest.agents.offers import Offer, offers_of
from prefect_digest.agents.settings import Database, ToolEntry
from prefect_digest.agents.starting import files_to_start
from prefect_digest.jobs.fields import Duration, Text, as_list, folded
from prefect_digest.tools.settings import ToolJob
from prefect_digest.tools.tool import Tool


class Agent(ToolJob):
    """Work whose path a model chooses, within a list of tools and limits."""

    kind: Annotated[Literal["agent"], BeforeValidator(folded)] = "agent"
    goal: Annotated[str, Field(min_length=1, max_length=20_000)]
    """What to find out or do, in plain words."""
    tools: Annotated[list[ToolEntry], BeforeValidator(as_list)] = []
    """All that the model may call: names, or mappings that also fix some arguments."""
    database: Database | None = None
    """The database and tables that the row tools work on."""
    jobs: Annotated[list[Text], BeforeValidator(as_list)] = []
    """The jobs that `run_job` may start, each a file or the name of a job in this folder."""
    fallback: Text | None = None
    """A job to start when this one hits a limit, as a file or a name."""
    only_new: bool = True
    """Whether a report is held back when readers have had all that it says."""
    max_steps: Annotated[int, Field(ge=1, le=1000)] = 25
    """The most steps in one run. Each tool call is one, and so is the answer that ends it."""
    min_interval: Duration = timedelta(minutes=1)
    """The shortest time that `wait` and `check_again` hand to Prefect."""
    max_wakeups: NonNegativeInt = 24
    """How often in a row it may wake itself."""
    _files: dict[str, Path] = PrivateAttr()

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        if not self.model:
            raise ValueError("model: an agent needs one, such as openai:gpt-4.1-mini")
        self._files = files_to_start(self.name, [*self.jobs, *filter(None, [self.fallback])], self.folder)
        if self.jobs and not any(entry.tool == "run_job" for entry in self.tools):
            raise ValueError("jobs: add run_job to `tools`, which is what starts them")
        self.offers()
        return self

    @property
    def speaks(self) -> bool:
        """Whether readers get its messages, and not its report."""
        return any(entry.tool == "send_message" for entry in self.tools)

    def offers(self) -> dict[str, Offer]:
        """Its tools, by the names that the model knows."""
        return offers_of(self)

    def tool_uses(self) -> list[tuple[str, Tool, dict[str, Any]]]:
        return [
            (f"tool {name}", offer.tool, offer.fixed) for name, offer in self.offers().items() if offer.fixed
        ]

    def file_of(self, job: str) -> Path:
        """The file of an entry in `jobs`, or of the fallback."""
        return self._files[job]

    def fixed_for(self, entry: ToolEntry, reserved: frozenset[str]) -> dict[str, Any]:
        """A row tool works on the job's `database`, unless its entry names another."""
        if "tables" not in reserved or self.database is None:
            return entry.fixed
        has_own = {"url", "connector"} & entry.fixed.keys()
        place = {} if has_own else self.database.place
        return place | {"tables": self.database.tables} | entry.fixed
