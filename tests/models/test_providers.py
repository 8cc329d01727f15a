"""The providers that come as extras. Each is skipped unless its extra is installed."""

import os
from datetime import UTC, datetime

import pytest
from pydantic import BaseModel

from prefect_digest import models, trace
from prefect_digest.blocks.models import ChatModel
from prefect_digest.models.settings import ModelSettings
from prefect_digest.secrets import redact
from tests.support.ports import free_port
from tests.support.providers import INPUT_TOKENS, KEY, OUTPUT_TOKENS, Anthropic, Bedrock, Gemini

NOW = datetime(2027, 3, 10, 8, tzinfo=UTC)
GOOD = '{"title": "Tides"}'
ADDRESSES = ("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "AWS_ENDPOINT_URL")


class Titled(BaseModel):
    title: str


@pytest.fixture(params=[Anthropic, Gemini, Bedrock])
def provider(request, web, monkeypatch, tmp_path):
    pytest.importorskip(request.param.package)
    for name in [
        name for name in os.environ if name.startswith(("ANTHROPIC_", "AWS_", "GOOGLE_", "GEMINI_"))
    ]:
        monkeypatch.delenv(name)
    environment = dict.fromkeys(ADDRESSES, web.url()) | {
        request.param.variable: KEY,
        "HOME": str(tmp_path),
        "AWS_ACCESS_KEY_ID": "stand-in",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    return request.param()


def consult(ledger, name, **keys):
    job = ModelSettings(name="tides", model=name, **keys)
    return models.consult(job, ledger, "test", "Be brief.", "Name it.", Titled, NOW, answer_tokens=700)


def test_an_answer_is_read_and_its_usage_recorded(ledger, web, provider):
    web.add(provider.path, provider.reply("answer", GOOD))
    events = []
    with trace.listening(events.append):
        assert consult(ledger, provider.name).value.title == "Tides"
    [request] = web.requests
    assert provider.limit(request.json) == 700 and b"Be brief." in request.body
    assert (events[0].input_tokens, events[0].output_tokens) == (INPUT_TOKENS, OUTPUT_TOKENS)
    assert KEY not in redact(f"an error that quotes {KEY}")


@pytest.mark.parametrize(
    ("outcome", "reason"),
    [
        ("rate limit", "rate limit"),
        ("denied", "access was denied"),
        ("server error", "HTTP 500"),
        ("refusal", "refused"),
        ("blocked", "refused"),
        ("cut off", "cut off"),
    ],
)
def test_a_failure_is_named_and_not_retried(ledger, web, provider, outcome, reason):
    web.add(provider.path, provider.reply(outcome, GOOD))
    with pytest.raises(models.ModelUnavailable, match=reason):
        consult(ledger, provider.name)
    assert len(web.requests) == 1


def test_a_malformed_answer_is_repaired(ledger, web, provider):
    answers = ["Sorry.", GOOD]
    web.add(provider.path, lambda _: provider.reply("answer", answers.pop(0)))
    assert consult(ledger, provider.name, model_timeout="20500ms").value.title == "Tides"


def test_a_server_that_is_down_is_named(ledger, provider, monkeypatch):
    for name in ADDRESSES:
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    with pytest.raises(models.ModelUnavailable, match="could not be reached"):
        consult(ledger, provider.name)


def test_a_missing_key_is_named_before_any_call(ledger, web, provider, monkeypatch):
    monkeypatch.delenv(provider.variable)
    with pytest.raises(models.ModelUnavailable, match=f"(?i){provider.variable}"):
        consult(ledger, provider.name)
    assert (
        provider.variable in models.check(ModelSettings(name="tides", model=provider.name))[0].error.upper()
    )
    assert not web.requests


def test_a_block_with_its_own_address_is_not_sent_the_providers_key(ledger, web, provider, monkeypatch):
    web.add(f"/own{provider.path}", provider.reply("answer", GOOD))
    block = ChatModel(model=provider.name, base_url=web.url("/own"))
    monkeypatch.setattr("prefect_digest.models.endpoints.load_block", lambda name: block)
    assert consult(ledger, "chat-model/own").value.title == "Tides"
    assert KEY not in str(web.requests[0].headers)
