"""Carrying out a decision, from whichever door it came."""

from prefect_digest.delivery import gate
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.registry import find_job
from prefect_digest.ledger import Ledger
from prefect_digest.ledger.drafts import Decision, Draft
from prefect_digest.running.drafting import with_file


def decide(ledger: Ledger, draft: Draft, decision: Decision, job: Job | None = None) -> Draft:
    """Record a decision. Only an approval needs the job, which is looked up unless it is given."""
    if decision.choice != "approve":
        return gate.decline(ledger, draft, decision)
    job = job or find_job(ledger, draft.job)
    if draft.key:
        job.require_secrets(draft.key)
    return gate.approve(ledger, job, with_file(ledger, job, draft), decision)


def by_policy(job: Job, draft: Draft) -> Decision | None:
    """The approval that the job gives by itself, if it gives one to this draft."""
    return None if gate.why_a_person(job, draft) else gate.by_rule()
