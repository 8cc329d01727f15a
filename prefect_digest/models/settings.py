"""The keys of a job that limit its use of models."""

from datetime import timedelta

from pydantic import PositiveInt

from prefect_digest.jobs.base import JobBase
from prefect_digest.jobs.fields import Duration
from prefect_digest.jobs.spec import Spec


class TokenBudget(Spec):
    """Prompt and answer tokens together. A call that could pass a limit is not made."""

    run: PositiveInt = 100_000
    """The most for one run."""
    month: PositiveInt | None = None
    """The most for one calendar month in the job's time zone."""


class ModelSettings(JobBase):
    token_budget: TokenBudget = TokenBudget.model_construct()
    """How many tokens the job may spend in a run and in a month."""
    model_timeout: Duration = timedelta(minutes=2)
    """How long to wait for a model's answer before trying the next."""
    translate_all: bool = False
    """Translate every listed headline, however many calls that takes. Otherwise an allowance is spent."""
