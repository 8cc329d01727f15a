"""A job is its name, and a name belongs to the file or form that first used it."""

import hashlib
import logging
import shlex
import shutil
from contextlib import AbstractContextManager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection

from prefect_digest import storage
from prefect_digest.delivery.settings import DeliverySettings
from prefect_digest.errors import JobError, NotFound
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.loading import job_files, load_job, written_value
from prefect_digest.jobs.spec import unknown
from prefect_digest.jobs.yaml_file import read_mapping
from prefect_digest.ledger import Ledger, drafts, jobs
from prefect_digest.ledger.jobs import Registration

logger = logging.getLogger(__name__)

FORM_DEPLOYMENT = "new-brief"
_CONTACT_KEYS = {"name", "owner", "approver", "language", "timezone"}


def claim(
    ledger: Ledger,
    job: Job,
    file: Path | None,
    given: dict[str, Any] | None = None,
    deployment: str | None = None,
) -> None:
    """Take the name for this file, or for a form if there is none. Raises `JobError` if another has it."""
    with ledger.writing() as connection:
        held = _check(connection, job.name, file, deployment)
        entry = Registration(
            job=job.name,
            file=file,
            file_hash=_hash_of(file),
            deployment=deployment or (held.deployment if held else None),
            given=held.given if held and given is None else given or {},
            contacts=job.model_dump(mode="json", by_alias=True, include=_CONTACT_KEYS),
        )
        if file and not held:
            _warn_if_renamed(connection, job.name, file)
        if entry != held:
            jobs.register(connection, entry)


def _warn_if_renamed(connection: Connection, name: str, file: Path) -> None:
    if before := next((each.job for each in jobs.registrations(connection) if each.file == file), None):
        command = shlex.join(["prefect-digest", "move", before, str(file)])
        logger.warning(
            "%s was the job '%s'. As '%s' it remembers nothing, unless you run: %s",
            file,
            before,
            name,
            command,
        )


def claim_folder(ledger: Ledger, folder: Path) -> tuple[dict[Path, Job], dict[Path, str]]:
    """A folder's jobs by file, and what is wrong with the rest: one bad file does not stop the others."""
    sound: dict[Path, Job] = {}
    problems = {}
    for file in job_files(folder):
        try:
            job = load_job(file)
            if job.name == FORM_DEPLOYMENT:
                raise JobError(
                    f"{file}: name: '{job.name}' is the deployment for briefs with no file; choose another"
                )
            claim(ledger, job, file)
            sound[file] = job
        except JobError as error:
            problems[file] = str(error)
    follows = {job.name: job.after for job in sound.values()}
    for file, job in list(sound.items()):
        chain = [job.name]
        while (before := follows.get(chain[-1])) and before not in chain:
            chain.append(before)
        if before == job.name:
            problems[file] = f"{file}: after: these jobs would start each other for ever: {', '.join(chain)}"
            del sound[file]
    return sound, problems


def check_name(ledger: Ledger, name: str, file: Path | None) -> None:
    """As `claim`, but leaves a free name free."""
    with ledger.reading() as connection:
        _check(connection, name, file, None)


def _check(
    connection: Connection, name: str, file: Path | None, deployment: str | None
) -> Registration | None:
    held = jobs.registration(connection, name)
    if held is None:
        # Its reports' folder would be shared on a disk that ignores letter case.
        twin = next(
            (each for each in jobs.registrations(connection) if each.job.lower() == name.lower()), None
        )
        if twin is None:
            return None
        held = twin
    elif held.file == file:
        return held
    elif file and held.file:
        # A worker may check the same project out to a new folder for each run.
        same_deployment = deployment is not None and deployment == held.deployment
        moved_unchanged = not held.file.exists() and held.file_hash == _hash_of(file)
        if same_deployment or moved_unchanged:
            return held
    holder = held.file or "a brief made in the Prefect UI, in Python or with --topic"
    remedy = "Give this job another name"
    if file:
        command = shlex.join(["prefect-digest", "move", held.job, str(file)])
        remedy += f", or hand the name and its memory to this file with: {command}"
    raise JobError(f"{f'{file}: ' if file else ''}name: '{held.job}' belongs to {holder}. {remedy}")


def _hash_of(file: Path | None) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file else ""


def free_name(ledger: Ledger, wanted: str) -> str:
    """`wanted`, with a number added if a job has that name."""
    with ledger.reading() as connection:
        taken = {entry.job.lower() for entry in jobs.registrations(connection)}
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in names if name.lower() not in taken)


def find_name(ledger: Ledger, name_or_path: str | Path) -> str:
    """The name of the job that has this name or this file."""
    with ledger.reading() as connection:
        names = [entry.job for entry in jobs.registrations(connection)]
    if str(name_or_path) in names:
        return str(name_or_path)
    if _is_file(name_or_path):
        return find_job(ledger, name_or_path).name
    raise NotFound(unknown("job", str(name_or_path), names) if names else "no job has run yet; name its file")


def find_job(ledger: Ledger, name_or_path: str | Path) -> Job:
    """The job in this file, or the one of this name as its file and its last run's form now give it."""
    with ledger.reading() as connection:
        held = jobs.registration(connection, str(name_or_path))
    if held is None:
        if not _is_file(name_or_path):
            return find_job(ledger, find_name(ledger, name_or_path))
        job = load_job(name_or_path)
        check_name(ledger, job.name, Path(name_or_path).expanduser().resolve())
        return job
    if held.file and not held.file.exists():
        command = shlex.join(["prefect-digest", "move", held.job, "FILE"])
        raise JobError(
            f"the file of the job '{held.job}' is no longer at {held.file}; if it moved, run: {command}"
        )
    return load_job(held.file, **held.given | {"name": held.job})


def _is_file(name_or_path: str | Path) -> bool:
    path = Path(name_or_path).expanduser()
    return path.is_file() or path.suffix.lower() in (".yaml", ".yml")


def move(ledger: Ledger, old_name: str, file: Path) -> str:
    """Hand a job's memory, history and reports to `file`, under the name in that file, which is returned."""
    file = file.resolve()
    new_name = load_job(file).name
    old_folder, new_folder = (ledger.folder / "reports" / name for name in (old_name, new_name))
    reports_follow = storage.moving(ledger, f"reports/{old_name}", f"reports/{new_name}")
    with job_lock(ledger, old_name), reports_follow, ledger.writing() as connection:
        if new_name != old_name:
            if any(drafts.in_state(connection, state, new_name) for state in ("approved", "delivered")):
                raise JobError(f"{file}: name: '{new_name}' has sent reports of its own; choose another name")
            jobs.rename(connection, old_name, new_name)
            drafts.move_files(connection, new_name, old_folder, new_folder)
        jobs.register(connection, Registration(job=new_name, file=file, file_hash=_hash_of(file)))
        if new_name != old_name and old_folder.exists():
            # It has drafts that were never sent. On a disk that ignores case, it may be the old one.
            if new_folder.exists() and not new_folder.samefile(old_folder):
                shutil.rmtree(new_folder)
            old_folder.rename(new_folder)
    return new_name


def job_lock(ledger: Ledger, name: str, *, wait: bool = True) -> AbstractContextManager[bool]:
    """Held by whatever works for the job, and by nothing that waits for a person."""
    return ledger.lock(f"job:{name}", wait=wait)


def contacts_of(ledger: Ledger, file: Path) -> DeliverySettings | None:
    """Whom to tell that this job file is broken: from what is sound in it, or else from its last good run."""
    with ledger.reading() as connection:
        known = next((entry for entry in jobs.registrations(connection) if entry.file == file), None)
    if known is None:
        return None
    with suppress(JobError, ValidationError):
        written = read_mapping(file)
        contacts = {key: written_value(written, key) for key in ("owner", "approver")}
        if any(contacts.values()):
            return DeliverySettings.model_validate(known.contacts | contacts | {"name": known.job})
    with suppress(ValidationError):
        return DeliverySettings.model_validate(known.contacts | {"name": known.job})
    return DeliverySettings(name=known.job)
