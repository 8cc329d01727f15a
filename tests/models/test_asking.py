import importlib.util
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest
from pydantic import BaseModel
from sqlalchemy import create_engine

from prefect_digest import models, trace
from prefect_digest.blocks.models import ChatModel
from prefect_digest.jobs.base import JobBase
from prefect_digest.ledger import Ledger, model_calls
from prefect_digest.ledger.schema import metadata
from prefect_digest.models.settings import ModelSettings
from tests.support.openai_server import KEY, Finish, StandInModel, error
from tests.support.ports import free_port
from tests.support.postgres import postgres

NOW = datetime(2027, 3, 10, 8, tzinfo=UTC)
GOOD = {"title": "Tides"}


class Titled(BaseModel):
    title: str


@pytest.fixture
def model(web, monkeypatch):
    stand_in = StandInModel(web, monkeypatch)
    stand_in.answers = [GOOD]
    return stand_in


@pytest.fixture
def events():
    seen = []
    with trace.listening(seen.append):
        yield seen


def consult(ledger, prompt="Name it.", now=NOW, **keys):
    job = ModelSettings(**{"name": "tides", "model": "openai:stand-in"} | keys)
    return models.consult(job, ledger, "test", "Be brief.", prompt, Titled, now)


def test_an_answer_is_validated_and_its_tokens_traced(ledger, model, events):
    job = JobBase(name="tides", model="openai:stand-in")
    assert models.ask(job, ledger, "test", "Be brief.", "Name it.", Titled, NOW) == Titled(title="Tides")
    [event] = events
    assert (event.kind, event.name, event.output_tokens) == ("model", "openai:stand-in", 5)
    assert "title" in model.requests[0]["response_format"]["json_schema"]["schema"]["properties"]
    with ledger.reading() as connection:
        assert model_calls.spent(connection, "tides", NOW, NOW) == event.input_tokens + 5


def test_a_retry_costs_nothing_even_after_a_fallback(ledger, model, events):
    model.answers = [error(500), GOOD]
    both = ["openai:stand-in", "openai:spare"]
    first = consult(ledger, model=both)
    assert consult(ledger, model=both, now=NOW + timedelta(hours=1)) == first
    assert len(model.requests) == len(events) == 2


def test_wrapping_around_the_json_costs_no_repair(ledger, model):
    model.answers = ['<think>{maybe}</think>Sure!\n```json\n{"title": "Tides"}\n```']
    assert consult(ledger).value.title == "Tides"
    assert len(model.requests) == 1


def test_malformed_output_is_repaired(ledger, model):
    model.answers = ["no", {"heading": "Tides"}, GOOD]
    assert consult(ledger).value.title == "Tides"
    assert "title Field required" in model.prompts[2]


def test_an_answer_in_the_wrong_shape_is_reshaped_without_the_prompt(ledger, model):
    prompt, misshapen = "Name this long text. " * 100, {"heading": "Tides " * 50}
    model.answers = [misshapen, misshapen, GOOD]
    assert consult(ledger, prompt).value.title == "Tides"
    assert [prompt in each for each in model.prompts] == [True, False, True]
    assert misshapen["heading"] in model.prompts[1]


def test_malformed_output_is_repaired_at_most_twice(ledger, model):
    model.answers = ['{"title": ']
    with pytest.raises(models.ModelUnavailable, match="malformed after 2 repairs"):
        consult(ledger)
    assert len(model.requests) == 3


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (error(429, "Rate limit reached", "rate_limit_exceeded"), "rate limit"),
        (error(400, "The prompt was filtered", "content_filter"), "HTTP 400"),
        (error(503), "HTTP 503"),
        (Finish('{"title": "Ti', "length"), "cut off"),
        (Finish(None, "content_filter"), "refused"),
        (Finish(None, refusal="I cannot help with that."), "refused"),
        (None, "could not be reached"),
    ],
)
def test_a_failure_falls_to_the_next_model_without_a_retry(ledger, model, answer, reason):
    model.answers = [answer, GOOD]
    given = consult(ledger, model=["openai:stand-in", "openai:spare"])
    assert [request["model"] for request in model.requests] == ["stand-in", "spare"]
    assert given.model == "openai:spare"
    assert reason in given.failures[0].error


def test_an_answer_that_trickles_for_ever_times_out_and_counts_in_full(ledger, model, web):
    def trickle(request):
        request.handler.send_response(200)
        request.handler.end_headers()
        for _ in range(60):
            request.handler.wfile.write(b" ")
            time.sleep(0.05)

    web.add("/v1/chat/completions", trickle)
    with pytest.raises(models.ModelUnavailable, match="no answer within 300ms"):
        consult(ledger, model_timeout="300ms")
    with ledger.reading() as connection:
        assert model_calls.spent(connection, "tides", NOW, NOW) > 4000


def test_a_server_without_schemas_gets_json_mode_and_its_own_key(ledger, model, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_BASE_URL", model.url)
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-another-key")
    model.key = "sk-another-key"
    model.answers = [error(400, "This response_format type is unavailable now"), GOOD]
    assert consult(ledger, model="deepseek:deepseek-chat").value.title == "Tides"
    assert model.requests[1]["response_format"] == {"type": "json_object"}
    assert model.requests[1]["max_tokens"] == 4000
    assert '"required":["title"]' in model.prompts[1]


def test_openais_key_goes_to_no_other_server(ledger, model, web, monkeypatch):
    model.key = None
    monkeypatch.setenv("OLLAMA_BASE_URL", model.url)
    block = ChatModel(model="openai:local", base_url=model.url, max_output_tokens=900, options={"seed": 7})
    monkeypatch.setattr("prefect_digest.models.endpoints.load_block", lambda name: block)
    consult(ledger, model="ollama:qwen3:8b")
    consult(ledger, model="chat-model/local")
    assert [request["model"] for request in model.requests] == ["qwen3:8b", "local"]
    assert (model.requests[1]["max_completion_tokens"], model.requests[1]["seed"]) == (900, 7)
    assert all(KEY not in request.headers["Authorization"] for request in web.requests)


def test_a_key_reaches_no_prompt_log_or_error(ledger, model, monkeypatch, caplog, events):
    consult(ledger)
    consult(ledger, f"A page that echoes {KEY}")
    assert KEY not in model.prompts[1]
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong-secret")
    with pytest.raises(models.ModelUnavailable, match="key was refused") as raised:
        consult(ledger, "Another")
    assert "Incorrect API key" in caplog.text
    assert "sk-wrong-secret" not in f"{raised.value}{caplog.text}{events}"


def test_the_budget_of_a_run_is_enforced_before_the_call(ledger, model, events):
    with pytest.raises(models.ModelUnavailable, match=r"token_budget\.run"):
        consult(ledger, "word " * 2000, token_budget={"run": 1000})
    assert not model.requests and not events
    consult(ledger, "word " * 400, token_budget={"run": 1000})
    assert model.requests[0]["max_completion_tokens"] + events[0].input_tokens <= 1000
    with pytest.raises(models.ModelUnavailable):
        consult(ledger, "verb " * 400, token_budget={"run": 1000})
    consult(ledger, "verb " * 400, NOW + timedelta(hours=1), token_budget={"run": 1000})


def spend_a_month(ledger, model):
    keys = {"token_budget": {"month": 1000}, "timezone": "Asia/Shanghai"}
    for _ in range(2):
        consult(ledger, "word " * 400, **keys)
    with pytest.raises(models.ModelUnavailable, match=r"token_budget\.month"):
        consult(ledger, "verb " * 400, datetime(2027, 3, 31, 15, tzinfo=UTC), **keys)
    consult(ledger, "verb " * 400, datetime(2027, 3, 31, 17, tzinfo=UTC), **keys)
    assert len(model.requests) == 2


def test_the_budget_of_a_month_follows_the_jobs_calendar(ledger, model):
    spend_a_month(ledger, model)


def test_budgets_and_the_cache_work_on_postgresql(model, tmp_path):
    model.answers = [{"title": "A\x00B"}]
    with postgres() as url:
        engine = create_engine(url)
        metadata.create_all(engine)
        spend_a_month(Ledger(engine, tmp_path), model)
        engine.dispose()


def test_check_names_each_fault_and_spends_nothing(model, monkeypatch):
    monkeypatch.setenv("VLLM_BASE_URL", f"http://127.0.0.1:{free_port()}/v1")
    for name in ("DASHSCOPE_API_KEY", "DASHSCOPE_BASE_URL", "DASHSCOPE_API_BASE"):
        monkeypatch.delenv(name, raising=False)
    expected = {
        "openai:stand-on": "does not list",
        "vllm:any": "could not be reached",
        "qwen:qwen-plus": "DASHSCOPE_API_KEY is not set",
        "opnai:gpt": "provider:model",
    }
    if not importlib.util.find_spec("langchain_anthropic"):
        expected["anthropic:claude"] = "'anthropic' extra"
    failures = models.check(JobBase(name="tides", model=["openai:stand-in", *expected]))
    assert [failure.source for failure in failures] == list(expected)
    assert all(expected[failure.source] in failure.error for failure in failures)
    assert not model.requests


def test_reading_a_jobs_settings_imports_nothing_heavy():
    code = (
        "import sys, prefect_digest.reports.settings;"
        "print(*{'langchain_core', 'sqlalchemy', 'prefect', 'jinja2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
