"""The package as users get it: built, installed outside the checkout, and deployed from prefect.yaml."""

import json
import os
import subprocess
import sys
import sysconfig
import venv

import pytest

from prefect_digest.jobs.loading import job_files, load_job
from prefect_digest.jobs.yaml_file import read_mapping
from tests.support.newsroom import slugs_of


def call(*command, **options):
    finished = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, stdin=subprocess.DEVNULL, **options
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory, pytestconfig):
    """The bin folder of an environment with our wheel, which borrows its dependencies from this one."""
    folder = tmp_path_factory.mktemp("installed")
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, pytestconfig.rootpath)
    venv.create(folder / "env")
    python = folder / "env/bin/python"
    call(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-index",
        *folder.glob("*.whl"),
    )
    (packages,) = folder.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert str(packages) in call(
        python, "-c", "import prefect_digest; print(prefect_digest.__file__)", cwd=folder
    )
    return folder / "env/bin"


def test_the_wheel_reports_once(installed, newsroom, api, tmp_path):
    newsroom.publish("bridge", "comet")
    command = (
        installed / "prefect-digest",
        "run",
        newsroom.job(deliver=[newsroom.webhook()], approval="never"),
        "--json",
    )

    first, second = (json.loads(call(*command, cwd=tmp_path)) for _ in range(2))

    assert (slugs_of(first), second["status"]) == ({"bridge", "comet"}, "nothing_new")
    assert (len(newsroom.messages()), len(newsroom.web.hits("/articles/"))) == (1, 2)


def test_the_starter_runs_on_a_temporary_server(installed, tmp_path):
    environment = os.environ | {"PREFECT_HOME": str(tmp_path / "prefect")}
    call(installed / "prefect-digest", "init", cwd=tmp_path, env=environment)
    result = call(
        installed / "prefect-digest", "run", "flows/sample.yaml", "--json", cwd=tmp_path, env=environment
    )
    assert len(json.loads(result)["stories"]) == 6


def test_the_starters_prefect_yaml_deploys_to_a_process_worker(installed, api, tmp_path):
    from prefect.workers.process import ProcessWorker

    prefect = (installed / "python", "-m", "prefect", "--no-prompt")
    api.post(
        "/work_pools/",
        name="digest",
        type="process",
        base_job_template=ProcessWorker.get_default_base_job_template(),
    )
    call(installed / "prefect-digest", "init", cwd=tmp_path)
    call(*prefect, "deploy", "--all", cwd=tmp_path)
    run_id = api.start("sample")

    call(*prefect, "worker", "start", "--pool", "digest", "--run-once", cwd="/")

    assert api.settled(run_id)["name"] == "Delivered"


def test_our_prefect_yaml_matches_the_ready_jobs(pytestconfig):
    root = pytestconfig.rootpath
    deployed = {each["name"]: each for each in read_mapping(root / "prefect.yaml")["deployments"]}
    for file in job_files(root):
        job = load_job(file)
        assert root / deployed[job.name]["parameters"]["file"] == file
        assert deployed[job.name]["schedules"] == [{"cron": job.schedule.cron, "timezone": job.timezone}]


def imported_by(code):
    modules = call(
        sys.executable, "-c", f"import sys\ntry: {code}\nfinally: print(*sys.modules)"
    ).splitlines()[-1]
    return {module.partition(".")[0] for module in modules.split()}


def test_help_imports_nothing_heavy():
    assert not imported_by("from prefect_digest.cli import main; main(['--help'])") & {
        "prefect",
        "pydantic",
        "sqlalchemy",
    }


def test_a_run_with_nothing_new_imports_nothing_that_it_does_not_use(newsroom, run, api):
    newsroom.publish("bridge")
    run(job := newsroom.job())
    imported = imported_by(f"from prefect_digest.cli import main; main(['run', {str(job)!r}])")
    assert "prefect" in imported and not imported & {"fastapi", "chromadb", "onnxruntime", "langchain_core"}


def test_the_entry_point_that_prefect_loads_stays_light():
    heavy = {
        "chromadb",
        "onnxruntime",
        "trafilatura",
        "langchain",
        "langchain_core",
        "numpy",
        "torch",
        "aiohttp",
    }
    assert not imported_by("import prefect_digest.blocks") & heavy


def test_a_preview_does_not_import_prefect(newsroom):
    newsroom.publish("bridge")
    assert "prefect" not in imported_by(
        f"from prefect_digest.cli import main; main(['preview', {str(newsroom.job())!r}])"
    )
