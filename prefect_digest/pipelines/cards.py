"""A step card."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    SecretStr,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_serializer,
    model_validator,
)

from prefect_digest.jobs.fields import Duration, as_list, folded
from prefect_digest.jobs.loading import describe, written_value
from prefect_digest.jobs.spec import Spec, key_of, unknown
from prefect_digest.pipelines import arguments as templates
from prefect_digest.pipelines.expressions import names_in
from prefect_digest.tools.tool import Tool, find_tool

Remedy = Literal["fail", "skip", "use_last_good", "ask", "diagnose"]


def _step_id(written: str) -> str:
    if not (0 < len(written) <= 64 and written.replace("-", "").replace("_", "").isalnum()):
        raise ValueError("use up to 64 letters, digits, dashes and underscores")
    return written


def _condition(written: Any) -> str:
    if not isinstance(written, str | bool):
        raise ValueError("expected a condition such as rows > 0")
    text = str(written).strip()
    text = text[2:-2].strip() if text.startswith("{{") and text.endswith("}}") else text
    if not text:
        raise ValueError("the condition is empty")
    names_in(text)
    return text


Condition = Annotated[str, BeforeValidator(_condition)]


class Fallback(Spec):
    run: str
    """The step to run in this one's place. It runs only then."""


def _remedy(written: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(written, dict | Fallback):
        return Fallback.model_validate(written)
    if key_of(written) not in get_args(Remedy):
        raise ValueError(unknown("choice", str(written), [*get_args(Remedy), "{run: STEP}"]))
    return validate(key_of(written))


class Step(Spec):
    """One call of a tool."""

    id: Annotated[str, AfterValidator(_step_id)]
    """Its name in `needs`, in conditions and as a table."""
    tool: Annotated[str, AfterValidator(lambda name: find_tool(name).name)]
    arguments: dict[str, Any] = Field(default={}, alias="with")
    """The tool's arguments. `{{ expression }}` stands for a value of this run."""
    needs: Annotated[list[str], BeforeValidator(as_list)] = []
    """The steps whose outputs it takes."""
    title: Annotated[str, Field(max_length=200)] | None = None
    """Its heading in the report."""
    show: bool | None = None
    """Whether the report shows it. Left out: if nothing needs it, or it changed something shared."""
    timeout: Duration | None = None
    """How long one attempt may take. Left out: the tool's own limit."""
    retries: Annotated[int, Field(ge=0, le=10)] | None = None
    """Further attempts after a failure that may pass. Left out: the tool's own rule."""
    when: Condition | None = None
    """It is skipped unless this holds."""
    expect: Annotated[list[Condition], BeforeValidator(as_list)] = []
    """It has failed unless these hold of its output, such as rows > 0."""
    on_failure: Annotated[Remedy | Fallback, WrapValidator(_remedy)] = "fail"
    system: str | None = None
    """The entry in the job's `limits` that it keeps to."""
    approval: Annotated[Literal["always", "never"], BeforeValidator(folded)] | None = None
    """Whether it waits for a person, in place of the job's rule."""

    @model_validator(mode="after")
    def _fits_its_tool(self, info: ValidationInfo) -> Self:
        templates.check(self.definition, self.arguments, info.context)
        if self.on_failure == "use_last_good" and (self.definition.risk != "read" or self.tool == "brief"):
            raise ValueError(f"on_failure: an earlier run's output cannot stand in for {self.tool}")
        return self

    @model_validator(mode="wrap")
    @classmethod
    def _named_in_errors(cls, written: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return validate(written)
        except ValidationError as error:
            if not (isinstance(written, dict) and (name := written_value(written, "id"))):
                raise
            raise ValueError(f"step '{name}': {'; '.join(map(describe, error.errors()[:5]))}") from None

    @field_serializer("arguments")
    def _without_secrets(self, written: dict[str, Any]) -> dict[str, Any]:
        fields = self.definition.arguments.model_fields
        secret = {
            name for name, field in fields.items() if templates.can_contain(field.annotation, SecretStr)
        }
        return {
            key: templates.masked(value) if key_of(key) in secret else value for key, value in written.items()
        }

    @property
    def uses_window(self) -> bool:
        expressions = filter(None, [*templates.expressions_in(self.arguments), self.when, *self.expect])
        return any(("window", "start") in names_in(text) for text in expressions)

    @property
    def definition(self) -> Tool:
        return find_tool(self.tool)

    @property
    def allowed_retries(self) -> int:
        return self.definition.retries if self.retries is None else self.retries

    @property
    def fallback(self) -> str | None:
        return self.on_failure.run if isinstance(self.on_failure, Fallback) else None

    @property
    def heading(self) -> str:
        spaced = self.id.replace("-", " ").replace("_", " ")
        return self.title or spaced[0].upper() + spaced[1:]
