"""The mappings in an agent's job file."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from prefect_digest.jobs.fields import Duration, Secret, Text, as_list, folded
from prefect_digest.jobs.spec import Spec, key_of
from prefect_digest.tools.tool import Risk


def _tool_name(written: Any) -> Any:
    return key_of(written) if isinstance(written, str) and ":" not in written else written


class ToolEntry(Spec):
    """A tool that the model may call."""

    tool: Annotated[Text, BeforeValidator(_tool_name)]
    """A built-in tool, one from `plugins`, or a LangChain tool as module:name."""
    name: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,47}$")] | None = None
    """What the model calls it, so that one tool can be listed twice."""
    description: Text | None = None
    """What the model is told of it, in place of the tool's own words."""
    fixed: dict[str, Any] = Field(default={}, alias="with")
    """Arguments that the model can neither see nor change."""
    options: dict[str, Any] = {}
    """For a LangChain tool's class, what to make it with."""
    risk: Annotated[Risk, BeforeValidator(key_of)] | None = None
    """For a LangChain tool, what it can do. Left out: external_effect."""
    approval: Annotated[Literal["always", "never"], BeforeValidator(folded)] | None = None
    """Whether its calls wait for a person, in place of the job's rule."""
    timeout: Duration | None = None
    """How long one call may take."""
    retries: Annotated[int, Field(ge=0, le=10)] | None = None
    """How often to try again after a failure that may pass."""
    system: Text | None = None
    """Its entry in the job's `limits`."""

    @model_validator(mode="before")
    @classmethod
    def _from_shorthand(cls, written: Any) -> Any:
        if isinstance(written, str):
            return {"tool": written}
        if isinstance(written, dict) and "name" in written and "tool" not in map(key_of, written):
            return {"tool" if key == "name" else key: value for key, value in written.items()}
        return written


class Database(Spec):
    """Where the row tools work."""

    url: Secret | None = None
    """A SQLAlchemy URL."""
    connector: Text | None = None
    """The name of a SqlAlchemyConnector block, instead."""
    tables: Annotated[list[Text], BeforeValidator(as_list), Field(min_length=1)]
    """The only tables that the model may touch."""

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if (self.url is None) == (self.connector is None):
            raise ValueError("give either 'url' or 'connector'")
        return self

    @property
    def place(self) -> dict[str, Any]:
        return {"url": self.url.get_secret_value()} if self.url else {"connector": self.connector}
