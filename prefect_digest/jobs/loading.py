"""From a job file, a form or both to a checked job."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from prefect_digest.errors import JobError
from prefect_digest.jobs.fields import as_list, folded
from prefect_digest.jobs.job import Job
from prefect_digest.jobs.plugins import import_plugin
from prefect_digest.jobs.spec import key_of, unknown
from prefect_digest.jobs.yaml_file import read_mapping

# Each kind has a module of its name in `jobs` and in `flows`, and a key that implies it.
KINDS = {"pipeline": "steps", "agent": "goal", "brief": "sources"}
_MOST_PROBLEMS = 10
_PLAINER = {
    "missing": "this key is required",
    "model_type": "expected keys and values",
    "dict_type": "expected keys and values",
    "list_type": "expected a list, each entry starting with '- '",
    "string_type": "expected text; if it is text, put it in quotes",
}


def load_job(file: str | Path | None = None, **values: Any) -> Job:
    """The job in `file`, with `values` in place of its own. Raises `JobError`, naming each key at fault."""
    path = Path(file).expanduser().resolve() if file else None
    where = f"{path}: " if path else ""
    folder = path.parent if path else Path.cwd()
    written = (
        {key: value for key, value in read_mapping(path).items() if key_of(key) not in values} if path else {}
    )
    written |= values
    implied = (kind for kind, key in KINDS.items() if written_value(written, key) is not None)
    kind = str(folded(written_value(written, "kind") or next(implied, "brief")))
    if kind not in KINDS and (path or kind != "custom"):  # That is a user's own flow, which has no file.
        raise JobError(f"{where}kind: {unknown('kind', kind, KINDS)}")
    for plugin in as_list(written_value(written, "plugins") or []):
        try:
            import_plugin(str(plugin), folder)
        except Exception as error:  # noqa: BLE001  A user's module can raise anything.
            raise JobError(f"{where}plugins: {plugin}: {type(error).__name__}: {error}") from None
    try:
        return job_class(kind).model_validate(written, context={"folder": folder})
    except ValidationError as error:
        problems = [where + describe(problem) for problem in error.errors()[:_MOST_PROBLEMS]]
        raise JobError("\n".join(problems)) from None


def job_class(kind: str) -> type[Job]:
    return getattr(import_module(f"prefect_digest.jobs.{kind}"), kind.title())  # type: ignore[no-any-return]


def written_value(written: Mapping[str, Any], key: str) -> Any:
    """A top-level value before validation, however its key was typed."""
    return next((value for typed, value in written.items() if key_of(typed) == key), None)


def job_files(folder: Path) -> list[Path]:
    """The job files in a folder and in its `flows` folder."""
    return sorted(
        path.resolve()
        for place in (folder, folder / "flows")
        for path in place.glob("*")
        if path.suffix.lower() in (".yaml", ".yml")
        and not path.name.startswith((".", "prefect.", "compose.", "docker-compose."))
    )


def describe(problem: ErrorDetails) -> str:
    key = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in problem["loc"])
    cause = _PLAINER.get(problem["type"]) or problem["msg"].removeprefix("Value error, ").replace(
        "Input should", "should"
    )
    return f"{key.lstrip('.')}: {cause}" if key else cause
