"""A conversation in which a model fills in requests. It has no tool that does anything."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol
from zoneinfo import ZoneInfo

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, hook_config
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, AnyMessage, HumanMessage, ToolMessage
from langgraph.prebuilt.tool_node import ToolCallRequest
from pydantic import ValidationError

from prefect_digest.agents.offers import definition_of
from prefect_digest.agents.thinking import JobModels
from prefect_digest.asking.describing import for_the_model
from prefect_digest.asking.project import Project
from prefect_digest.asking.proposal import Proposal
from prefect_digest.asking.proposing import Proposer
from prefect_digest.asking.requests import REQUESTS, ListJobs, Reply, Request
from prefect_digest.errors import DigestError, JobError
from prefect_digest.jobs.loading import describe
from prefect_digest.jobs.spec import unknown
from prefect_digest.ledger import Ledger
from prefect_digest.models.settings import ModelSettings
from prefect_digest.text import one_line

MOST_ROUNDS = 6
MOST_PROPOSALS = 10
LONGEST_REQUEST = 8000
_REMEMBERED_TURNS = 10
_SCRATCH = re.compile(r"(?s)\A.*</think>|<think>.*")

_RULES = """\
You turn what the user says into jobs. Answer only by calling tools, and speak only through reply.
- Keep when apart from what. Never do a task now that is meant for later: schedule it.
- Choose the simplest job that will do: remind, then brief, and agent only if neither can.
- Use only the channels and tools below. If what the user names is not among them, say so with reply.
- If the time or the task is unclear, ask with reply. Do not guess.
- The user is shown each job and confirms it. Do not ask for that, and never say that a job is saved.
- Reply in the user's language."""


class Listener(Protocol):
    def working(self, activity: str) -> None:
        """A tool is called, or has refused a call."""

    def saying(self, text: str) -> None:
        """The next piece of a reply."""


@dataclass
class Turn:
    requests: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    """The tool and arguments behind each proposal."""
    proposals: list[Proposal] = field(default_factory=list)
    reply: str = ""
    listing: list[str] = field(default_factory=list)


def checked_request(name: str, arguments: dict[str, Any]) -> Request:
    """Raises `ValueError`."""
    if name not in REQUESTS:
        raise ValueError(unknown("tool", name, REQUESTS))
    try:
        return REQUESTS[name].model_validate(arguments)
    except ValidationError as error:
        raise ValueError("; ".join(map(describe, error.errors()[:3]))) from None


def settings_for(project: Project) -> ModelSettings:
    if not project.model:
        raise JobError(
            "`ask` needs a model, such as openai:gpt-4.1-mini: give --model (in the UI, `model`), "
            "or set PREFECT_DIGEST_MODEL"
        )
    try:
        return ModelSettings(name="ask", model=project.model, timezone=project.timezone)
    except ValidationError as error:
        raise JobError(describe(error.errors()[0])) from None


class _Proposing(AgentMiddleware[Any, Any]):
    """Ends the turn with the first round that has a reply or proposals, and nothing to mend."""

    def __init__(self, proposer: Proposer, list_jobs: Callable[[], list[str]], listener: Listener) -> None:
        self.proposer, self.list_jobs, self.listener = proposer, list_jobs, listener
        self.turn, self.rounds, self.wants_more, self.problem = Turn(), 0, True, ""

    @hook_config(can_jump_to=["end"])
    def before_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        if not self.wants_more:
            return {"jump_to": "end"}
        if self.rounds == MOST_ROUNDS:
            raise DigestError(
                f"the model made nothing of this in {MOST_ROUNDS} tries. {self.problem}".strip()
            )
        self.rounds, self.wants_more = self.rounds + 1, False
        return None

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> ToolMessage:
        call = request.tool_call
        try:
            return ToolMessage(self._answer(call["name"], call["args"]), tool_call_id=call["id"])
        except ValueError as error:
            self.wants_more, self.problem = True, f"The last problem: {error}"
            self.listener.working(f"{call['name']} refused: {error}")
            return ToolMessage(f"Refused: {error}", tool_call_id=call["id"], status="error")

    def _answer(self, name: str, arguments: dict[str, Any]) -> str:
        request, turn = checked_request(name, arguments), self.turn
        if isinstance(request, Reply):
            turn.reply = request.text
            return "Said."
        self.listener.working(name)
        if isinstance(request, ListJobs):
            self.wants_more, turn.listing = True, self.list_jobs()
            return "\n".join(["The user sees this list; do not repeat it.", *turn.listing])
        if (name, arguments) not in turn.requests:
            if len(turn.proposals) == MOST_PROPOSALS:
                raise ValueError(f"at most {MOST_PROPOSALS} jobs at a time")
            turn.proposals.append(self.proposer.propose(request, turn.proposals))
            turn.requests.append((name, arguments))
        return "It will be shown to the user. Do not give it again."


class _Streamer:
    """Passes on the text of `reply` as it arrives. What else the model writes is its scratch work."""

    def __init__(self, listener: Listener) -> None:
        self.listener, self.said = listener, ""
        self.so_far: AIMessageChunk | None = None

    def add(self, chunk: AIMessageChunk) -> None:
        self.so_far = self.so_far + chunk if self.so_far and self.so_far.id == chunk.id else chunk
        for call in self.so_far.tool_calls:
            if call["name"] == "reply" and isinstance(text := call["args"].get("text"), str):
                self.extend_to(_SCRATCH.sub("", text).lstrip().removesuffix("\\"), whole=False)

    def extend_to(self, text: str, *, whole: bool) -> None:
        if text.startswith(self.said):
            rest = text[len(self.said) :]
        elif whole and text != self.said.strip():
            rest = f"\n{text}"
        else:
            return
        # Half of a surrogate pair or of a tag waits for its other half.
        if rest and (whole or not re.search(r"[\ud800-\udfff]|<[/a-z]*$", rest)):
            self.said = text
            self.listener.saying(rest)


class Conversation:
    def __init__(self, ledger: Ledger, listener: Listener) -> None:
        self.ledger, self.listener = ledger, listener
        self.said: list[str] = []
        self._turns: list[list[AnyMessage]] = []

    def hear(self, text: str) -> str:
        """Take the user's next words. Returns all that they have said, a line for each turn."""
        if len(text) > LONGEST_REQUEST:
            raise JobError(f"a request may have at most {LONGEST_REQUEST:,} characters")
        self.said.append(text)
        return "\n".join(map(one_line, self.said))

    def answer(self, proposer: Proposer, list_jobs: Callable[[], list[str]]) -> Turn:
        """The model's answer to the words last heard."""
        project = proposer.project
        settings = settings_for(project)
        proposing, streamer = _Proposing(proposer, list_jobs, self.listener), _Streamer(self.listener)
        agent = create_agent(
            FakeListChatModel(responses=[]),  # Never asked: `JobModels` chooses a model for each round.
            [
                definition_of(name, each.__doc__ or "", each.model_json_schema())
                for name, each in REQUESTS.items()
            ],
            system_prompt=_prompt(proposer),
            middleware=[proposing, JobModels(settings, self.ledger, proposer.now)],
        )
        asked, last = HumanMessage(self.said[-1]), None
        earlier = [message for turn in self._turns[-_REMEMBERED_TURNS:] for message in turn]
        for mode, event in agent.stream(
            {"messages": [*earlier, asked]}, {"max_concurrency": 1}, stream_mode=["messages", "values"]
        ):
            if mode == "values":
                last = event["messages"][-1]  # type: ignore[index]
            elif isinstance(event[0], AIMessageChunk):
                streamer.add(event[0])
        turn = proposing.turn
        if isinstance(last, AIMessage) and not last.tool_calls:
            turn.reply = last.text
        turn.reply = _SCRATCH.sub("", turn.reply).strip()
        streamer.extend_to(turn.reply, whole=True)
        proposed = [f"[Proposed: {name} {arguments}]" for name, arguments in turn.requests]
        self._turns.append(
            [asked, AIMessage("\n".join([*turn.listing, *proposed, turn.reply]).strip() or "…")]
        )
        return turn

    def note(self, outcome: str) -> None:
        """Let the model know what became of its proposal."""
        self._turns[-1][-1].content = f"{self._turns[-1][-1].text}\n[{outcome}]"


def _prompt(proposer: Proposer) -> str:
    project = proposer.project
    now = proposer.now.astimezone(ZoneInfo(project.timezone))
    tools = [f"- {name}: {tool.about}" for name, tool in project.tools.items()]
    return "\n".join(
        [
            _RULES,
            f"Now: {now:%A %Y-%m-%dT%H:%M} ({project.timezone})",
            "Channels:" if project.channels else "No channel is set up, so give none.",
            *(f"- {name}" for name in project.channels),
            "Tools for an agent:",
            *tools,
            "The user's jobs, by id:" if project.jobs else "The user has no jobs.",
            *for_the_model(project),
        ]
    )
