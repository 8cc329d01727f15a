"""`run_job`, and the other jobs that an agent may start."""

from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prefect_digest.agents.own import bound, own_tool
from prefect_digest.errors import JobError
from prefect_digest.jobs.fields import as_list
from prefect_digest.jobs.loading import job_files, written_value
from prefect_digest.jobs.spec import Spec, unknown
from prefect_digest.jobs.yaml_file import read_mapping
from prefect_digest.tools.context import Context
from prefect_digest.tools.output import Output, Plan

if TYPE_CHECKING:
    from prefect_digest.agents.session import Session
    from prefect_digest.running.calls import Call

FALLBACK = "fallback"


class RunJob(Spec):
    job: str


@own_tool(RunJob, "external_effect", timeout=timedelta(hours=1))
def run_job(session: "Session", context: Context, arguments: RunJob) -> Output:
    """Start another job. It keeps its own approval rule."""
    return session.stage.start(context, session.job.file_of(arguments.job))


@run_job.plan
def _plan(session: "Session", arguments: RunJob) -> Plan:
    return Plan(summary=f"Start the job {arguments.job}.")


def fallback_call(session: "Session") -> "Call":
    """The job file asks for it, so nobody has to approve it."""
    from prefect_digest.running.calls import Call

    tool, arguments = bound(run_job, session), RunJob(job=str(session.job.fallback))
    position = len(session.transcript.steps) + 1
    return Call(
        FALLBACK, tool, arguments, dict(arguments), position, approval="never", now=session.stage.clock()
    )


def files_to_start(
    name: str, wanted: list[str], folder: Path, before: tuple[str, ...] = ()
) -> dict[str, Path]:
    """The file of each job. Raises `ValueError` if one is missing, or if they lead round in a ring."""
    chain, files = (*before, name), {}
    for each in wanted:
        files[each], written = _find(each, folder)
        theirs = str(written_value(written, "name"))
        if theirs in chain:
            raise ValueError(f"these jobs would start each other for ever: {', '.join((*chain, theirs))}")
        further = [*as_list(written_value(written, "jobs")), written_value(written, "fallback")]
        files_to_start(theirs, [str(job) for job in further if job], files[each].parent, chain)
    return files


def _find(job: str, folder: Path) -> tuple[Path, dict[str, Any]]:
    if Path(job).suffix.lower() in (".yaml", ".yml"):
        file = (folder / Path(job).expanduser()).resolve()
        try:
            return file, read_mapping(file)
        except JobError as error:
            raise ValueError(f"a job to start cannot be read: {error}") from None
    beside = {}
    for file in job_files(folder):
        with suppress(JobError):
            written = read_mapping(file)
            beside[str(written_value(written, "name"))] = file, written
    if job not in beside:
        raise ValueError(unknown("job", job, beside) if beside else f"there is no job '{job}' in {folder}")
    return beside[job]
