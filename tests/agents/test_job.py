"""An agent's file is checked as a whole when it is loaded."""

import pytest

from prefect_digest.errors import JobError
from prefect_digest.jobs.loading import load_job

DATABASE = {"url": "sqlite:///shop.db", "tables": ["orders"]}


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"model": None}, "model: an agent needs one"),
        ({"goal": " "}, "goal: "),
        (
            {"tools": ["now", "fetch_pgae"]},
            r"tools\[2\]: unknown tool 'fetch_pgae'; did you mean 'fetch_page'",
        ),
        ({"tools": ["now", "now"]}, "'now' is listed twice"),
        ({"tools": [{"tool": "now", "name": "finish"}]}, "every agent has 'finish'"),
        ({"tools": [{"tool": "fetch_page", "with": {"ulr": "x"}}]}, "did you mean 'url'"),
        ({"tools": [{"tool": "fetch_page", "with": {"start": -1}}]}, "with: start: "),
        ({"tools": ["read_table"]}, "with: path: this key is required"),
        ({"tools": ["query"]}, "'url'"),
        (
            {"tools": [{"tool": "send_message", "risk": "read"}]},
            "`risk` and `options` are for LangChain tools",
        ),
        ({"tools": [{"tool": "now", "system": "crm"}]}, "'crm' is not in the job's `limits`"),
        ({"tools": ["delete_row"]}, "delete_row needs the job's `database`"),
        ({"tools": ["read_rows"], "database": {"tables": "orders"}}, "either 'url' or 'connector'"),
        ({"tools": ["run_job"]}, "run_job needs `jobs`"),
        ({"tools": ["run_job"], "jobs": ["nowhere"]}, "unknown job 'nowhere'"),
        ({"fallback": "gone.yaml"}, "a job to start cannot be read"),
        ({"fallback": "watch"}, "would start each other for ever: watch, watch"),
        ({"tools": ["no_such_module:Tool"]}, "ModuleNotFoundError"),
        ({"tools": ["json:loads"]}, "it is not a LangChain tool"),
        ({"tools": ["brief"]}, "name a brief in `jobs`"),
        ({"max_steps": 0}, "max_steps: "),
    ],
)
def test_a_fault_is_named_before_anything_runs(project, keys, problem):
    with pytest.raises(JobError, match=problem):
        load_job(project.job(**keys))


def test_jobs_that_start_each_other_are_refused(project):
    project.job(name="second", tools=["run_job"], jobs=["watch"])
    with pytest.raises(JobError, match="for ever: watch, second, watch"):
        load_job(project.job(fallback="second.yaml"))


def test_the_model_is_offered_neither_fixed_nor_reserved_arguments(project):
    status = {"tool": "fetch_page", "name": "status", "with": {"url": "${STATUS_URL}"}}
    job = load_job(project.job(tools=[status, "fetch_page", "update_rows"], database=DATABASE))
    offered = {name: each.definition["function"]["parameters"] for name, each in job.offers().items()}

    assert list(offered) == ["status", "fetch_page", "update_rows", "read_result"]
    assert list(offered["status"]["properties"]) == ["start"]
    assert list(offered["fetch_page"]["properties"]) == ["url", "start"]
    assert list(offered["update_rows"]["properties"]) == ["table", "where", "values", "reason"]
    assert offered["update_rows"]["properties"]["table"]["enum"] == ["orders"]


def test_a_job_survives_being_dumped_and_loaded(project):
    entry = {"name": "Fetch-Page", "with": {"URL": "https://example.org/"}}
    job = load_job(project.job(tools=[entry, "wait"], deliver=None))
    again = load_job(**job.model_dump(mode="json", by_alias=True, exclude_none=True))
    assert again.offers()["fetch_page"].fixed == {"url": "https://example.org/"}
