"""Which turns of a story a text reports, expects or denies."""

import re
import tomllib
from dataclasses import dataclass, field
from importlib.resources import files

from prefect_digest.memory import words

_TURNS = tomllib.loads((files(__package__) / "events.toml").read_text(encoding="utf-8"))
_STEPS: dict[str, list[str]] = _TURNS["steps"]
_ANNOUNCED = set(_TURNS["announced"])
_OPPOSED: list[list[str]] = _TURNS["opposed"]
_OPPOSITES = {
    event: {other for pair in _OPPOSED if event in pair for other in pair} - {event}
    for pair in _OPPOSED
    for event in pair
}
# These are about a decision still to come, without naming it.
_UNDECIDED = re.compile(
    r"\b(?:propos\w+|consider\w*|weighs?|mulls?|debat\w+|seeks?|appli(?:es|cation)|submit\w*|introduc\w+|"
    r"(?:to|will) (?:vote|decide|rule)|talks|negotiat\w+|draft|plans?|bid|offers?)\b"
    r"|拟|提议|提案|审议|申请|草案|谈判|征求意见|计划|表决"
)
_EXPECTING = re.compile(
    r"\b(?:to|will|would|may|might|could|should|must|if|unless|before|awaits?|awaiting|pending|needs?|seeks?|"
    r"expects?|threatens?|considers?|considering|weighs?|possible|faces?|"
    r"(?:calls?|set|ready|scheduled|due|prepares?) for|ahead of|requires?)(?: \w+){0,2} $"
    r"|(?:将|拟|下[月周]|明[天日年]|月底|年底|计划|有望|或|可能|预计|考虑|尚需|尚待|等待|如果|要求)[^,.;，。；]{0,9}$"
)
# Nothing is signed in the first, and the second only says that money was raised.
_IDIOMS = re.compile("signs of |完成(?=[^,。]{0,16}融资)")
_NEGATING = re.compile(
    r"(?:\b(?:not|no|never|nobody|without|fails? to|failed to|refuses? to)|n t)(?: \w+){0,2} $"
    r"|(?:不|未|没有|无人|无人员)[会予再能被获]?$"
)


def _patterns() -> tuple[dict[str, list[tuple[list[str], str]]], dict[str, set[str]]]:
    english: dict[str, list[tuple[list[str], str]]] = {}
    chinese: dict[str, set[str]] = {}
    for event, wordings in (_STEPS | _TURNS["outcomes"]).items():
        for wording in wordings:
            if wording.isascii():
                english.setdefault(words.stem(wording.split()[0]), []).append((wording.split(), event))
            else:
                chinese.setdefault(wording, set()).add(event)
    return english, chinese


_ENGLISH, _CHINESE = _patterns()
_CHINESE_WORDING = re.compile("|".join(sorted(_CHINESE, key=len, reverse=True)))


@dataclass
class Events:
    done: set[str] = field(default_factory=set)
    expected: set[str] = field(default_factory=set)
    denied: set[str] = field(default_factory=set)
    undecided: bool = False

    def contradicts(self, other: "Events") -> str | None:
        """An event of this one whose opposite, or denial, the other has instead."""
        ours, theirs = self.done | self.expected, other.done | other.expected
        opposed = {event for event in ours - theirs if _OPPOSITES.get(event, set()) & (theirs - ours)}
        denied = ((self.denied - ours) & (theirs - other.denied)) | (
            (other.denied - theirs) & (ours - self.denied)
        )
        return min(opposed | denied, default=None)

    def steps_beyond(self, headlines: "Events", texts: "Events") -> set[str]:
        """What has happened here that had not, by a story's earlier headlines and its whole texts."""
        settled = texts.done | (texts.expected & _ANNOUNCED)
        steps = ((self.done | (self.expected - texts.expected)) - settled) & _STEPS.keys()
        awaited = (headlines.expected | (texts.expected - texts.done)) - _ANNOUNCED
        if "missing" in headlines.done:
            awaited |= {"found"}
        if headlines.undecided:
            awaited |= {"approve", "reject", "agree"} - texts.done
        return (
            steps
            | ((self.done - headlines.done) & awaited)
            | ((self.done - texts.done) & {"complete", "reject"})
        )


def _matches(written: str, wording: str) -> bool:
    return written == wording or (
        not wording.endswith(("ed", "s")) and words.stem(written) == words.stem(wording)
    )


def events_in(text: str) -> Events:
    text = _IDIOMS.sub("", words.normal(text).lower())
    mentions = [
        (event, text[max(at.start() - 14, 0) : at.start()])
        for at in _CHINESE_WORDING.finditer(text)
        for event in _CHINESE[at[0]]
    ]
    for clause in re.split(r"[\n;:]|[,.] ", text):
        tokens = [token for token in words.TOKEN.findall(clause) if not token[0].isdigit()]
        for at, token in enumerate(tokens):
            for wording, event in _ENGLISH.get(words.stem(token), ()):
                written = tokens[at : at + len(wording)]
                if len(written) == len(wording) and all(map(_matches, written, wording)):
                    mentions.append((event, " ".join([*tokens[max(at - 4, 0) : at], ""])))
    events = Events(undecided=bool(_UNDECIDED.search(text)))
    for event, before in mentions:
        mood = (
            events.denied
            if _NEGATING.search(before)
            else events.expected
            if _EXPECTING.search(before)
            else events.done
        )
        mood.add(event)
    return events
