"""A full disk, a lost Prefect server and a restarted database: a clear failure, then a clean run."""

import os
import subprocess
from itertools import cycle
from types import SimpleNamespace

import httpx
import pytest
from prefect import get_client
from prefect.exceptions import Abort

from prefect_digest.errors import LedgerUnavailable
from prefect_digest.ledger import open_ledger
from tests.support.deployments import check_after_silence, in_deployment
from tests.support.newsroom import slugs_in
from tests.support.postgres import postgres_server


def while_reading(newsroom, slug, mishap):
    """Have it happen once, as the run fetches this article."""
    path = f"/articles/{slug}"
    page = newsroom.web.routes[path]

    def route(_):
        newsroom.web.routes[path] = page
        mishap()
        return page

    newsroom.web.routes[path] = route


def told(newsroom):
    return [slugs_in(message) for message in newsroom.messages()]


@pytest.fixture
def job(newsroom):
    newsroom.publish("bridge")
    return newsroom.job(deliver=[newsroom.webhook()], approval="never")


@pytest.fixture
def small_disk(home):
    """The state folder as a real file system of 20 MB. Yields a function that fills it."""
    home.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", home]
    if os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("a file system cannot be mounted here")

    def fill():
        with pytest.raises(OSError, match="No space"):
            (home / "ballast").write_bytes(bytes(21 * 2**20))

    yield fill
    subprocess.run(["umount", "--lazy", home], check=True)


def test_a_full_disk(small_disk, newsroom, job, run, home):
    while_reading(newsroom, "bridge", small_disk)
    for _ in ("in the middle of a run", "from its start"):
        result = run(job)
        assert result["status"] == "failed" and "disk is full" in result["failures"][0]["error"]

    (home / "ballast").unlink()

    assert [run(job)["status"] for _ in range(2)] == ["delivered", "nothing_new"]
    assert told(newsroom) == [{"bridge"}]


@pytest.fixture
def database(monkeypatch):
    with postgres_server() as server:
        monkeypatch.setenv("PREFECT_DIGEST_LEDGER", server.url)
        yield server


def test_a_database_that_is_down_or_restarted(database, newsroom, job, run):
    while_reading(newsroom, "bridge", database.stop)
    down = [run(job), run(job)]
    database.start()
    while_reading(newsroom, "bridge", lambda: (database.stop(), database.start()))
    restarted = run(job)

    assert all("database failed" in result["failures"][0]["error"] for result in down)
    assert "was restarted" in restarted["failures"][0]["error"]
    assert [run(job)["status"] for _ in range(2)] == ["delivered", "nothing_new"]
    assert told(newsroom) == [{"bridge"}]


def test_whoever_lost_a_lock_in_a_restart_writes_nothing_until_it_lets_go(database):
    ledger = open_ledger()
    with ledger.lock("job"):
        database.stop()
        database.start()
        with pytest.raises(LedgerUnavailable), ledger.writing():
            pass
    with ledger.lock("job", wait=False) as held, ledger.writing():
        assert held


@pytest.fixture
def prefect_answers(api_url, monkeypatch):
    """Set its `instead` to a function that answers in the server's place, or gives None to let it answer."""
    answers, send = SimpleNamespace(instead=lambda request: None), httpx.HTTPTransport.handle_request

    def handle(transport, request):
        return (str(request.url).startswith(api_url) and answers.instead(request)) or send(transport, request)

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", handle)
    monkeypatch.setattr("prefect.client.base.clamped_poisson_interval", lambda *_: 0)
    return answers


def test_a_server_that_often_answers_503_does_no_harm(prefect_answers, newsroom, job, run):
    turns = cycle([httpx.Response(503), None])
    prefect_answers.instead = lambda request: next(turns)
    assert run(job)["status"] == "delivered" and told(newsroom) == [{"bridge"}]


def refuse(request):
    raise httpx.ConnectError("Connection refused", request=request)


def test_a_server_that_goes_away(prefect_answers, newsroom, job, run):
    while_reading(newsroom, "bridge", lambda: setattr(prefect_answers, "instead", refuse))
    during, before = (run(job)["failures"][0]["error"] for _ in range(2))
    prefect_answers.instead = lambda request: None

    assert "stopped answering" in during and "cannot be reached" in before
    assert [run(job)["status"] for _ in range(2)] == ["delivered", "nothing_new"]
    assert told(newsroom) == [{"bridge"}]


def test_a_run_that_could_not_reach_its_ledger_is_tried_again(database, newsroom, api, cli):
    newsroom.publish("bridge")
    newsroom.job("unlucky")
    cli("deploy", newsroom.folder, "--pool", "restarts")
    database.stop()
    assert "database failed" in in_deployment(api, run_id := api.start("unlucky"))["message"]
    database.start()
    (later,) = api.runs("restarts")
    api.set_state(later["id"], "PENDING")

    assert in_deployment(api, later["id"])["name"] == "Resumed"
    assert api.run(run_id)["state"]["name"] == "Recovering"
    assert in_deployment(api, run_id)["name"] == "Delivered"


@pytest.mark.parametrize("is_back_in_time", [True, False])
def test_a_worker_that_was_off_the_network_leaves_the_run_to_its_successor(
    database, prefect_answers, newsroom, api, cli, is_back_in_time
):
    name = f"cut-off-{is_back_in_time}".lower()
    newsroom.publish("bridge")
    newsroom.job(name, deliver=[newsroom.webhook()], approval="never")
    cli("deploy", newsroom.folder, "--pool", pool := f"pool-{name}")
    run_id, client = api.start(name), get_client(sync_client=True)

    def give_it_up():
        prefect_answers.instead = lambda request: None
        database.start()
        check_after_silence(client, run_id)

    def cut_off():
        database.stop()
        prefect_answers.instead = refuse
        if is_back_in_time:
            give_it_up()

    while_reading(newsroom, "bridge", cut_off)
    with pytest.raises(Abort):
        in_deployment(api, run_id)
    if not is_back_in_time:
        give_it_up()

    assert api.run(run_id)["state"]["name"] == "Recovering" and not api.runs(pool)
    assert in_deployment(api, run_id)["name"] == "Delivered" and told(newsroom) == [{"bridge"}]
