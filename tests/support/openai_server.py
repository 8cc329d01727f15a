"""A stand-in for OpenAI's chat completions API, on the loopback web server.

    model = StandInModel(web, monkeypatch)       # sets OPENAI_BASE_URL and OPENAI_API_KEY
    model.answers = [{"queries": ["a"]}]         # given in turn; the last one is repeated
    job = Job(name="x", model="openai:stand-in")
    model.requests, model.prompts                # what it was sent

An answer is a dict (sent as JSON text), a string, a `Finish`, an `error(...)`, or a function from the
request's body to one of those. For an agent there are also `call(...)`, `together(...)` and `finish(...)`:

    model.answers = [call("fetch_page", url=url), call("send_message", text="Down"), finish("success")]
    model.results                                # the tool results in the last request

A request with `stream` is answered in server-sent events.
"""

import json
from dataclasses import dataclass, field, replace

from tests.support.web import Reply

KEY = "sk-stand-in-key"


@dataclass
class Finish:
    content: str | None
    reason: str = "stop"
    refusal: str | None = None
    calls: list = field(default_factory=list)
    """Each a name, arguments (a string is sent as it is) and an id (... for a new one)."""


def call(name, /, saying=None, call_id=..., **arguments):
    return Finish(saying, "tool_calls", calls=[(name, arguments, call_id)])


def together(*answers):
    """Parallel calls."""
    return replace(answers[0], calls=[each for answer in answers for each in answer.calls])


def finish(outcome="success", *claims, **rest):
    """A claim is its text, or that with a source's id and a quote."""
    claims = [(each,) if isinstance(each, str) else each for each in claims]
    keys = ("text", "source", "quote")
    return call(
        "finish", outcome=outcome, claims=[dict(zip(keys, each, strict=False)) for each in claims], **rest
    )


def text_of(message):
    calls = [
        each["function"]["name"] + each["function"]["arguments"] for each in message.get("tool_calls", [])
    ]
    content = message.get("content") or ""
    return "".join([content if isinstance(content, str) else json.dumps(content), *calls])


def _unpaired(messages):
    """The real service wants each call answered at once, and by its own id."""
    open_calls = []
    for message in messages:
        if message["role"] == "tool":
            if message.get("tool_call_id") not in open_calls:
                return "messages with role 'tool' must be a response to a preceding message with 'tool_calls'"
            open_calls.remove(message["tool_call_id"])
        elif open_calls:
            break
        else:
            open_calls = [each.get("id") for each in message.get("tool_calls", [])]
            if not all(open_calls) or len(set(open_calls)) < len(open_calls):
                return "each tool call needs an id of its own"
    return open_calls and "an assistant message with 'tool_calls' must be followed by tool messages"


def _events(completion, with_usage):
    (choice,) = completion["choices"]
    content = choice["message"]["content"] or ""
    deltas = [{"role": "assistant", "content": ""}]
    deltas += [{"content": content[at : at + 8]} for at in range(0, len(content), 8)]
    for index, made in enumerate(choice["message"].get("tool_calls", [])):
        name, arguments = made["function"]["name"], made["function"]["arguments"]
        deltas.append({"tool_calls": [made | {"index": index, "function": {"name": name, "arguments": ""}}]})
        for at in range(0, len(arguments), 16):
            deltas.append(
                {"tool_calls": [{"index": index, "function": {"arguments": arguments[at : at + 16]}}]}
            )
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]})
    head = completion | {"object": "chat.completion.chunk"}
    chunks = [head | {"choices": [each], "usage": None} for each in choices]
    chunks += [head | {"choices": []}] if with_usage else []
    body = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
    return Reply(body, headers={"Content-Type": "text/event-stream"})


def error(status, message="Something went wrong", code=None):
    kind = "invalid_request_error" if status < 500 else "server_error"
    return Reply({"error": {"message": message, "type": kind, "param": None, "code": code}}, status)


def rough_tokens(text):
    return len(text.encode()) // 4 + 1


class StandInModel:
    def __init__(self, web, monkeypatch=None, path="/v1", count_tokens=rough_tokens):
        self.answers = [{}]
        self.requests = []
        self.count_tokens = count_tokens
        self.key = KEY
        self.url = web.url(path)
        self.environment = {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": KEY}
        listing = {
            "object": "list",
            "data": [{"id": name, "object": "model"} for name in ("stand-in", "spare")],
        }
        web.add(f"{path}/chat/completions", lambda request: self._refuse(request) or self._complete(request))
        web.add(f"{path}/models", lambda request: self._refuse(request) or listing)
        for name, value in self.environment.items() if monkeypatch else ():
            monkeypatch.setenv(name, value)

    @property
    def prompts(self):
        return ["\n".join(map(text_of, body["messages"])) for body in self.requests]

    @property
    def results(self):
        return [message["content"] for message in self.requests[-1]["messages"] if message["role"] == "tool"]

    def _refuse(self, request):
        given = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.key and given != self.key:
            return error(401, f"Incorrect API key provided: {given}", "invalid_api_key")
        return None

    def _complete(self, request):
        body = request.json
        self.requests.append(body)
        prompt = "\n".join(map(text_of, body["messages"]))
        if fault := _unpaired(body["messages"]):
            return error(400, fault)
        response_format = body.get("response_format", {})
        if response_format.get("type") == "json_object" and "json" not in prompt.lower():
            return error(400, "'messages' must contain the word 'json' to use 'response_format'")
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        answer = answer(body) if callable(answer) else answer
        if answer is None or isinstance(answer, Reply):
            return answer
        if not isinstance(answer, Finish):
            answer = Finish(answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False))
        # As with the real service, the schema is billed as part of the prompt.
        prompt_tokens = self.count_tokens(prompt + json.dumps(response_format)) + 4 * len(body["messages"])
        prompt_tokens += self.count_tokens(json.dumps(body["tools"])) if "tools" in body else 0
        message = {"role": "assistant", "content": answer.content, "refusal": answer.refusal}
        for number, (name, given, id) in enumerate(answer.calls):
            function = {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)}
            id = f"call_{len(self.requests)}_{number}" if id is ... else id
            message.setdefault("tool_calls", []).append({"id": id, "type": "function", "function": function})
        answer_tokens = self.count_tokens(text_of(message))
        limit = body.get("max_completion_tokens") or body.get("max_tokens") or answer_tokens
        if answer_tokens > limit:
            answer, answer_tokens = Finish(text_of(message)[:limit], "length"), limit
            message = {"role": "assistant", "content": answer.content, "refusal": None}
        completion = {
            "id": f"chatcmpl-{len(self.requests)}",
            "object": "chat.completion",
            "created": 1_800_000_000,
            "model": body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": answer.reason, "logprobs": None}],
            "usage": {
                "prompt_tokens": prompt_tokens,
                "completion_tokens": answer_tokens,
                "total_tokens": prompt_tokens + answer_tokens,
            },
        }
        if body.get("stream"):
            return _events(completion, body.get("stream_options", {}).get("include_usage"))
        return completion
