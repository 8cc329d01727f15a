import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.feeds import NOW, entry, page, rss
from tests.support.newsroom import ARTICLES, slugs_in, slugs_of
from tests.support.openai_server import StandInModel
from tests.support.prefect_server import eventually
from tests.support.web import Reply
from tests.support.writer import copying


def test_a_job_with_no_channel_writes_its_file_and_an_artifact(newsroom, run, api):
    newsroom.publish("bridge", "comet")
    result = run(newsroom.job())

    assert list(result) == [
        "status",
        "run_id",
        "report",
        "stories",
        "steps",
        "failures",
        "deliveries",
        "usage",
    ]
    assert (result["status"], slugs_of(result), result["deliveries"]) == (
        "delivered",
        {"bridge", "comet"},
        [],
    )
    path = Path(result["report"]["path"])
    assert path.is_absolute() and re.match(r"\d{4}-\d\d-\d\d", path.name)
    for story in result["stories"]:
        assert story["claims"]
        assert all(
            claim["quote"] in ARTICLES[claim["url"].rpartition("/")[2]][1] for claim in story["claims"]
        )
    (artifact,) = api.post("/artifacts/filter", artifacts={"flow_run_id": {"any_": [result["run_id"]]}})
    assert artifact["data"] == path.read_text()
    assert api.run(result["run_id"])["state"]["name"] == "Delivered"

    def task_names():
        tasks = api.post("/task_runs/filter", flow_runs={"id": {"any_": [result["run_id"]]}})
        return {task["name"].partition("-")[0] for task in tasks}

    assert eventually(lambda: task_names() == {"search", "read", "extract", "generate", "notify"})


def test_the_same_run_again_is_nothing_new_and_fetches_no_article(newsroom, run, web):
    newsroom.publish("bridge", "comet")
    job = newsroom.job(deliver=[newsroom.webhook()], approval="never")
    assert run(job)["deliveries"][0]["outcome"] == "sent"

    again = run(job, "--as-of", (datetime.now(UTC) + timedelta(days=1)).isoformat())

    assert (again["status"], again["report"], again["stories"]) == ("nothing_new", None, [])
    assert len(newsroom.messages()) == 1
    assert len(web.hits("/articles/")) == 2


def test_a_preview_needs_no_server_and_changes_nothing(newsroom, cli, run):
    newsroom.publish("bridge")
    job = newsroom.job(deliver=[newsroom.webhook()], approval="never")

    shown = cli("preview", job, "--json").json
    assert (shown["status"], slugs_of(shown), newsroom.messages()) == ("draft", {"bridge"}, [])
    assert Path(shown["report"]["path"]).read_text().splitlines()[0] in cli("preview", job).out

    assert slugs_of(run(job)) == {"bridge"}
    explained = cli("preview", job, "--explain", "--json").json
    assert explained["status"] == "nothing_new"


def test_one_dead_source_is_named_and_never_looks_like_a_quiet_day(newsroom, run, web, api):
    newsroom.publish("bridge")
    job = newsroom.job(sources=[newsroom.feed, web.url("/gone.xml")])

    first, second = run(job), run(job)

    assert (first["status"], slugs_of(first)) == ("delivered", {"bridge"})
    assert "gone.xml" in Path(first["report"]["path"]).read_text()
    assert second["status"] == "nothing_new" and "404" in second["failures"][0]["error"]
    state = api.run(second["run_id"])["state"]
    assert state["name"] == "NothingNewWithFailures" and "gone.xml" in state["message"]


def test_an_entry_that_its_listing_rules_out_is_not_fetched(newsroom, run, web, api):
    listed = [
        entry("Sponsored: a new mattress", web.add("/advert/mattress", page())),
        entry("The bridge reopens", web.add("/bridge", page())),
    ]
    job = newsroom.job(sources=[web.add("/listed.xml", rss(*listed))], exclude=["sponsored"])

    first, second = (run(job, "--as-of", NOW.isoformat()) for _ in range(2))

    assert [story["title"] for story in first["stories"]] == ["The bridge reopens"]
    assert second["status"] == "nothing_new"
    assert (len(web.hits("/advert")), len(web.hits("/bridge"))) == (0, 1)


def test_every_source_is_down(newsroom, run, web, api, home):
    result = run(newsroom.job(sources=[web.url("/a.xml"), web.url("/b.xml")]))

    assert (result["status"], result["report"], len(result["failures"])) == ("failed", None, 2)
    assert api.run(result["run_id"])["state"]["type"] == "FAILED"
    assert not list(home.glob("reports/*/*.md"))


def test_a_server_that_is_down_is_named(newsroom, cli, web):
    from prefect.settings import PREFECT_API_URL, temporary_settings

    web.add("/api/flows/filter", Reply("", 401))
    with temporary_settings({PREFECT_API_URL: web.url("/api")}):
        finished = cli("run", newsroom.job(), "--json")
    assert (finished.code, finished.json["status"]) == (1, "failed")
    assert "PREFECT_API_AUTH_STRING" in finished.err
    assert cli("history", "--json").json == [] and not newsroom.messages()


def test_no_secret_reaches_prefect_the_ledger_or_any_output(newsroom, run, cli, api, home, monkeypatch, web):
    newsroom.publish("bridge")
    monkeypatch.setenv("FEED_KEY", "key-1b7e55")
    monkeypatch.setenv("HOOK", web.add("/hooks/env-93c1d0", lambda request: Reply(f"no {request.path}", 400)))
    sources = [newsroom.feed + "?key=${FEED_KEY}", web.url("/gone.xml?key=${FEED_KEY}")]
    job = newsroom.job(sources=sources, deliver=[newsroom.webhook(), {"type": "webhook", "url": "${HOOK}"}])
    result = run(job)
    outputs = [
        cli(*command)
        for command in (
            ["pending"],
            ["approve", result["report"]["id"]],
            ["doctor", job],
            ["history", "news"],
            ["trace", result["run_id"], "--json"],
        )
    ]

    of_run = {"flow_run_id": {"any_": [result["run_id"]]}}
    logs = eventually(lambda: api.post("/logs/filter", logs=of_run))
    written = repr(
        [result, outputs, logs, api.run(result["run_id"]), api.post("/artifacts/filter", artifacts=of_run)]
    ).encode()
    written += b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert len(newsroom.messages()) == 1
    for secret in (b"key-1b7e55", b"env-93c1d0", b"readers-4f9a"):
        assert secret not in written


def test_the_flow_takes_a_brief_with_no_file(newsroom, api):
    from prefect_digest import DigestError, brief

    newsroom.publish("wheat")
    form = {"name": "from-python", "sources": [{"type": "feed", "url": newsroom.feed}]}

    assert [story.title for story in brief(**form).stories] == [ARTICLES["wheat"][0]]
    assert brief(**form).status == "nothing_new"
    with pytest.raises(DigestError, match="belongs to a brief made in"):
        brief(file=str(newsroom.job("from-python")))


def test_the_documented_flow_mixes_its_own_task_with_the_steps(newsroom, api, cli, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    namespace = {"__name__": "example"}
    exec(re.search(r"```python\n(from prefect import.*?)```", page, re.DOTALL)[1], namespace)
    newsroom.publish("bridge", "vaccine", "chess")

    result = namespace["without_percentages"](str(newsroom.job(deliver=[newsroom.webhook()])))

    assert result.status == "awaiting_approval" and not newsroom.messages()
    assert cli("approve", result.report.id).code == 0
    assert [slugs_in(message) for message in newsroom.messages()] == [{"bridge", "chess"}]


def test_history_and_trace_show_what_happened(newsroom, run, cli):
    newsroom.publish("bridge")
    job = newsroom.job(deliver=[newsroom.webhook()])
    first = run(job)
    cli("approve", first["report"]["id"])
    run(job)

    assert [entry["status"] for entry in cli("history", job, "--json").json] == ["nothing_new", "delivered"]
    events = cli("trace", first["run_id"][:8], "--json").json["events"]
    assert [event["name"] for event in events if event["kind"] == "step"] == [
        "search",
        "read",
        "extract",
        "generate",
    ]
    assert [event["kind"] for event in events][-2:] == ["decision", "send"]
    assert all(event["size"] for event in events if event["kind"] == "send" or "/articles/" in event["name"])
    assert "/articles/bridge" in cli("trace", first["report"]["id"]).out
    assert (cli("trace", "nothing").code, cli("history", "nwes").code) == (2, 2)


def test_doctor_names_each_fault_and_sends_nothing(newsroom, cli, web):
    newsroom.publish("bridge")
    sound = newsroom.job("sound", deliver=[newsroom.webhook()])
    assert cli("doctor", sound).code == 0

    newsroom.job(
        "ill", sources=[web.url("/gone.xml")], deliver=[{"type": "webhook", "url": "${NO_SUCH_HOOK}"}]
    )
    (newsroom.folder / "typo.yaml").write_text("name: typo\ntopik: x\n")
    finished = cli("doctor", newsroom.folder, "--json")

    problems = [finding["detail"] for finding in finished.json if finding["verdict"] == "problem"]
    assert finished.code == 1 and len(problems) == 3
    assert all(
        cause in problem for cause, problem in zip(["404", "NO_SUCH_HOOK", "'topic'"], problems, strict=True)
    )
    assert not newsroom.messages()


def test_a_flow_run_works_as_one_job(newsroom, api):
    from prefect import flow

    from prefect_digest import DigestError, open_run

    @flow
    def both():
        for name in ("one", "two"):
            with open_run(name=name, sources=[newsroom.feed]):
                pass

    with pytest.raises(DigestError, match="a flow run of its own"):
        both()


def test_a_state_folder_that_cannot_be_made_is_named(newsroom, cli, home):
    home.write_text("")
    finished = cli("run", newsroom.job(), "--json")
    assert (finished.code, finished.json["status"]) == (1, "failed") and "PREFECT_DIGEST_HOME" in finished.err


def test_a_topic_alone_gives_a_report(newsroom, run, web, monkeypatch):
    newsroom.publish("vaccine")
    found = {"url": web.url("/articles/vaccine"), "title": ARTICLES["vaccine"][0], "content": ""}
    web.add("/search", {"results": [found]})
    monkeypatch.setenv("SEARXNG_URL", web.url())

    assert slugs_of(run("--topic=malaria vaccines")) == {"vaccine"}
    assert run("--topic=malaria vaccines")["status"] == "nothing_new"


def test_a_models_usage_is_in_the_result_and_the_ui_and_a_quiet_run_has_none(
    newsroom, run, api, web, monkeypatch
):
    model = StandInModel(web)
    model.answers = [copying]
    for name, value in model.environment.items():
        monkeypatch.setenv(name, value)
    newsroom.publish("bridge", "comet")
    job = newsroom.job(model="openai:stand-in")

    first, second = run(job), run(job)

    assert first["usage"]["model_calls"] == len(model.requests) > 0 and first["usage"]["input_tokens"] > 0
    assert "Tokens:" in api.run(first["run_id"])["state"]["message"]
    assert (second["status"], second["usage"]["model_calls"]) == ("nothing_new", 0)


def test_a_weekly_review_is_approved_and_sent_once(newsroom, run, cli):
    newsroom.publish("bridge", "comet")
    run(newsroom.job())
    weekly = newsroom.job("weekly", sources=None, review="news", deliver=[newsroom.webhook()])

    cli("approve", run(weekly)["report"]["id"])

    assert run(weekly)["status"] == "nothing_new"
    assert [slugs_in(message) for message in newsroom.messages()] == [{"bridge", "comet"}]
