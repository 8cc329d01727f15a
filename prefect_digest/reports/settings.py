"""The keys of a job that shape its report."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from prefect_digest.errors import DigestError
from prefect_digest.jobs.base import JobName
from prefect_digest.jobs.fields import as_list, beside_job, folded
from prefect_digest.jobs.spec import unknown
from prefect_digest.models.settings import ModelSettings

BUILT_IN_TEMPLATES = ("digest", "alert", "weekly", "report")
_TEMPLATE_SUFFIXES = (".j2", ".jinja", ".jinja2", ".md", ".txt")
_FACTS_BY_LENGTH = {"short": 1, "medium": 3, "long": 5}


def _template(written: str, info: ValidationInfo) -> str:
    if written.lower() in BUILT_IN_TEMPLATES:
        return written.lower()
    if not written.lower().endswith(_TEMPLATE_SUFFIXES):
        raise ValueError(
            f"{unknown('template', written, BUILT_IN_TEMPLATES)} "
            f"(a file of your own must end in {', '.join(_TEMPLATE_SUFFIXES)})"
        )
    from prefect_digest.reports.templating import try_out

    path = str(beside_job(Path(written), info))
    try:
        try_out(path)
    except DigestError as error:
        raise ValueError(str(error)) from None
    return path


def _web_folder(written: str) -> str:
    if not written.lower().startswith(("http://", "https://")):
        raise ValueError("give an address that starts with http:// or https://")
    return written.rstrip("/") + "/"


class ReportSettings(ModelSettings):
    title: Annotated[str, Field(max_length=200)] | None = None
    """The report's heading. Left out: the job's name."""
    max_stories: Annotated[int, Field(ge=1, le=1000)] = 12
    """How many stories are written up in full. The rest are listed."""
    template: Annotated[str, AfterValidator(_template)] | None = None
    """digest, alert, weekly, report, or the path of your own Jinja2 template."""
    length: Annotated[Literal["short", "medium", "long"], BeforeValidator(folded)] | None = None
    """Up to one, three or five facts a story. Left out: short for an alert, otherwise medium."""
    audience: Annotated[str, Field(max_length=500)] | None = None
    """Who the model writes for."""
    instructions: Annotated[str, Field(max_length=4000)] | None = None
    """What else the model should know about tone and emphasis."""
    comment: bool = False
    """Let the model add a remark of its own to each story, marked as such."""
    review: Annotated[list[JobName], BeforeValidator(as_list)] = []
    """Makes this a weekly review of what the named jobs told, with no sources of its own."""
    archive_url: Annotated[str, AfterValidator(_web_folder)] | None = None
    """Where you serve the job's archive folder, so that messages and the feed can link to it."""

    @model_validator(mode="after")
    def _check_review(self) -> Self:
        if self.template == "weekly" and not self.review:
            raise ValueError("the weekly template needs 'review': the name of the job to look back on")
        if self.name in self.review:
            raise ValueError("'review' names this job itself; name the job whose stories it looks back on")
        return self

    @model_validator(mode="after")
    def _check_steps_named(self) -> Self:
        if self.step_ids and self.layout not in BUILT_IN_TEMPLATES:
            from prefect_digest.reports.templating import steps_named

            if strangers := steps_named(self.layout) - set(self.step_ids):
                raise ValueError(
                    f"the template {self.layout}: {unknown('step', min(strangers), self.step_ids)}"
                )
        return self

    @property
    def layout(self) -> str:
        """The name or path of the template in use."""
        usual = "digest" if getattr(self, "kind", "brief") == "brief" else "report"
        return self.template or ("weekly" if self.review else usual)

    @property
    def step_ids(self) -> list[str]:
        """What a template may ask `steps` for, if the job has step cards."""
        return [step.id for step in getattr(self, "steps", ())]

    @property
    def facts_per_story(self) -> int:
        return _FACTS_BY_LENGTH[self.length or ("short" if self.template == "alert" else "medium")]

    @property
    def heading(self) -> str:
        spaced = self.name.replace("-", " ").replace("_", " ")
        return self.title or spaced[0].upper() + spaced[1:]
