"""A run's conversation. Each message is in the ledger before anything is done about it."""

import hashlib
import json
from collections.abc import Callable, Container
from functools import cached_property
from typing import Any, Literal

from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    BaseMessage,
    HumanMessage,
    ToolCall,
    ToolMessage,
    message_to_dict,
    messages_from_dict,
)
from pydantic import BaseModel

from prefect_digest.agents.cleaning import cleaned
from prefect_digest.agents.offers import FINISH
from prefect_digest.ledger import Ledger, calls
from prefect_digest.ledger.calls import CallEntry
from prefect_digest.records import Record

NUDGE = "That reaches nobody. Call a tool, or call finish with your outcome."
MALFORMED = "(not JSON)"
"""The key of arguments that could not be read."""


class Step(Record):
    """A call that has been answered, as far as limits, compression and the verdict need it."""

    key: str
    round: int
    name: str
    """As the model called it."""
    tool: str = ""
    """Ours. Empty if there is none of that name."""
    arguments: dict[str, Any] = {}
    """The model's."""
    status: Literal["completed", "failed", "refused", "rejected"]
    """A refused call was wrongly made, and never tried."""
    has_effect: bool = False
    is_read: bool = False
    has_table: bool = False
    subject: str = ""
    """What it reads. It is the same from run to run."""
    reads_on: bool = False
    """It, or the call that gave its table, began where an earlier run had stopped."""
    is_invented: bool = False
    """Its figures may be the model's own, so it is no source."""
    result: str
    """A hash that is the same for the same result."""
    gist: str = ""
    figures: list[str] = []

    @cached_property
    def call(self) -> str:
        return identity(self.name, self.arguments)

    @property
    def place(self) -> int:
        return int(self.key.rpartition("_")[2])

    @property
    def heading(self) -> str:
        return self.name.replace("_", " ").capitalize()

    @property
    def is_wait(self) -> bool:
        return (self.tool, self.status) == ("wait", "completed")


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def identity(name: str, arguments: dict[str, Any]) -> str:
    """The same for the same call, whatever reason is given for it."""
    return fingerprint(name, {key: value for key, value in arguments.items() if key != "reason"})


class Transcript:
    def __init__(self, stored: list[dict[str, Any]], save: Callable[[int, dict[str, Any]], None]) -> None:
        self._save = save
        self.messages: list[AnyMessage] = []
        self.steps: list[Step] = []
        self.rounds = 0
        """How often the model has answered."""
        self.spent = 0
        """The steps taken: answered calls, and answers with no call."""
        self.pending: list[ToolCall] = []
        """The calls of the last answer that have no result yet."""
        self.ending: dict[str, Any] | None = None
        self._ids: set[str | None] = {None, ""}
        for message in messages_from_dict(stored):
            self._note(message)

    @classmethod
    def read_only(cls, stored: list[dict[str, Any]]) -> "Transcript":
        return cls(stored, lambda number, message: None)

    def add(self, message: BaseMessage) -> Any:
        """Record a message. Returns it as a resumed run would find it."""
        stored = cleaned(message_to_dict(message))
        stored["data"]["id"] = f"message-{len(self.messages)}"
        self._save(len(self.messages), stored)
        return self._note(messages_from_dict([stored])[0])

    def _note(self, message: Any) -> Any:
        if isinstance(message, AIMessage):
            self.rounds += 1
            self.spent += not message.tool_calls
            self.pending = list(message.tool_calls)
            self._ids.update(call["id"] for call in message.tool_calls)
        elif isinstance(message, ToolMessage):
            self.spent += 1
            self.pending = [call for call in self.pending if call["id"] != message.tool_call_id]
            self.steps.append(Step.model_validate(message.artifact))
        elif message.name == FINISH:
            self.ending = message.additional_kwargs
        self.messages.append(message)
        return message

    def add_answer(self, answer: AIMessage) -> AIMessage:
        """Record the model's turn, with an id of its own for each call: some models repeat or omit theirs."""
        wanted: list[tuple[str | None, dict[str, Any], str | None]] = [
            (call["name"], call["args"], call["id"]) for call in answer.tool_calls
        ]
        wanted += [
            (call["name"], {MALFORMED: call["args"]}, call["id"]) for call in answer.invalid_tool_calls
        ]
        made, taken = [], set(self._ids)
        for name, arguments, id in wanted:
            while id in taken:
                id = fingerprint(id, len(taken))[:9]  # Mistral takes no other length.
            taken.add(id)
            made.append(ToolCall(name=name or "unnamed", args=arguments, id=id, type="tool_call"))
        extras = {key: value for key, value in answer.additional_kwargs.items() if key != "tool_calls"}
        tidied = {"tool_calls": made, "invalid_tool_calls": [], "additional_kwargs": extras}
        recorded: AIMessage = self.add(answer.model_copy(update=tidied))
        return recorded

    def end(self, ending: BaseModel) -> None:
        self.add(HumanMessage("", name=FINISH, additional_kwargs=ending.model_dump(mode="json")))

    @property
    def was_nudged(self) -> bool:
        return any(message.content == NUDGE and message.type == "human" for message in self.messages)

    @property
    def last_answer(self) -> AIMessage:
        return next(message for message in reversed(self.messages) if isinstance(message, AIMessage))

    def steps_at(self, keys: Container[str]) -> list[Step]:
        return [step for step in self.steps if step.key in keys]

    def set_by(self, ledger: Ledger) -> CallEntry | None:
        """The call in another run that started this one."""
        return call_at(ledger, self.messages[0].response_metadata.get("woken_by", ""))


def call_at(ledger: Ledger, address: str) -> CallEntry | None:
    """The call at RUN/KEY."""
    run_id, _, key = address.partition("/")
    with ledger.reading() as connection:
        return calls.get(connection, run_id, key) if key else None
