"""What the page of an action that waits at the gate says. Nothing here shortens or drops anything."""

import json
from typing import Any

from pydantic import SecretStr

from prefect_digest.records import Action
from prefect_digest.reports.markup import code, escape_markdown, passage, visible
from prefect_digest.reports.wording import Wording

_MASKED = str(SecretStr("secret"))


def action_view(action: Action, words: Wording) -> dict[str, Any]:
    sent = action.outgoing
    text = str(sent.data.get("text", sent.text)) if sent else None
    return {
        "tool": escape_markdown(action.tool),
        "step": escape_markdown(action.step),
        "changes": action.risk in ("shared_write", "external_effect"),
        "risk": escape_markdown(words.known(f"risk_{action.risk}", action.risk)),
        "summary": "" if action.summary == text else passage(visible(action.summary)),
        "reason": passage(visible(action.reason)),
        "why": escape_markdown(words.known(action.why_a_person, action.why_a_person)),
        "subject": escape_markdown(visible(sent.title)) if sent else "",
        "message": passage(visible(text or "")),
        "arguments": [
            {
                "name": code(name),
                "value": words.say("as_above") if sent and value == text else _value(value, words),
            }
            for name, value in action.arguments.items()
        ],
    }


def _value(value: Any, words: Wording) -> str:
    """Text as it is, unless it could be taken for something else. All the rest is JSON."""
    if value == _MASKED:
        return f"{code(value)} {words.say('secret')}"
    if isinstance(value, str) and value.strip() and ("\n" in value or value == value.strip()):
        return code(value)
    compact = json.dumps(value, ensure_ascii=False)
    return code(compact if len(compact) <= 80 else json.dumps(value, ensure_ascii=False, indent=2))
