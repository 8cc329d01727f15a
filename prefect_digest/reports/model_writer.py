"""The writer that uses a model. Nothing that it returns is kept unless the check passes it."""

import logging
import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Literal

from prefect_digest import models, trace
from prefect_digest.jobs.base import JobBase
from prefect_digest.memory import Memory
from prefect_digest.memory.settings import MemorySettings
from prefect_digest.models.budget import estimate_tokens
from prefect_digest.records import Claim, Failure, Report, Story
from prefect_digest.reports import check, plain, prompts
from prefect_digest.reports.batches import batches, needs_translating
from prefect_digest.reports.dossiers import Dossier
from prefect_digest.reports.settings import ReportSettings
from prefect_digest.reports.view import LISTED_IN_MESSAGES
from prefect_digest.text import one_line, shorten

if TYPE_CHECKING:
    from prefect_digest.ledger import Ledger

logger = logging.getLogger(__name__)
Role = Literal["headline", "fact", "conflict", "summary"]

_TOKENS_A_STORY, _USUAL_STORIES = 490, 12
"""For a draft and its repairs together, as estimated: twelve stories stay under 6,000."""
_REPAIR_OVERHEAD = 370
_LONGEST_HEADLINE = 200


@dataclass
class _Statement:
    role: Role
    dossier: Dossier
    evidence: Claim | None
    """None if it cites nothing that it may."""
    text: str
    faults: list[check.Fault] = field(default_factory=list)
    unverified: bool = False

    @property
    def passed(self) -> bool:
        return self.evidence is not None and not self.faults

    def judge(self, language: str) -> None:
        if self.evidence:
            self.faults = check.faults(self.text, self.evidence.quote, language, self.dossier.ordinary_words)
            self.unverified = check.is_unverified(self.text, self.evidence.quote, language)
        if self.role == "headline" and len(self.text) > _LONGEST_HEADLINE:
            self.faults.append(check.Fault("form", "it is too long for a headline"))

    @property
    def glosses_wanted(self) -> dict[str, list[str]]:
        """Empty unless all that is wrong with it is a few words that the dictionary lacks."""
        only_words = [fault.kind for fault in self.faults] == ["word"]
        return check.glosses_wanted(self.text, self.evidence.quote) if only_words and self.evidence else {}

    def gloss(self, word: str, source: str) -> None:
        """Put the evidence's word after it. With a capital, that would be read as a name's spelling."""
        pattern = rf"(?<![A-Za-z]){re.escape(word)}(?![A-Za-z])" if word.isascii() else re.escape(word)
        glossed = f"{word} ({source})" if word.isascii() else f"{word}（{source.lower()}）"
        self.text = re.sub(pattern, lambda _: glossed, self.text, count=1)

    @property
    def title(self) -> str:
        """A headline has no quote to show, so an unverified one carries the source's own."""
        is_headline = self.dossier.evidence.get(self.dossier.headline_id or "") is self.evidence
        if not (self.unverified and self.evidence):
            return self.text
        return f"{self.text} ({self.evidence.text})" if is_headline else self.dossier.story.title

    @property
    def claim(self) -> Claim | None:
        """The model's words if they passed, and otherwise the source's own."""
        if not (self.evidence and self.passed):
            return self.evidence
        return self.evidence.model_copy(update={"text": self.text, "unverified": self.unverified})


@dataclass(frozen=True)
class _Task:
    """To write a statement again, or to say which of its evidence's words one of its own translates."""

    statement: _Statement
    request: str
    word: str = ""
    choices: list[str] = field(default_factory=list)


def rewrite(job: ReportSettings, ledger: "Ledger", report: Report, now: datetime) -> Report:
    """The plain writer's report in a model's words, as far as a model answers and its words pass."""
    stories = list(report.stories)
    preferences = _preferences(job, ledger)
    writers: list[str] = []
    failures: list[Failure] = []
    judged: list[_Statement] = []
    for call, dossiers in enumerate(batches(job, report.stories)):
        usable = [each for each in dossiers.values() if each.evidence]
        if not usable:
            continue
        featured = sum(each.story.featured for each in usable)
        with_summary = call == 0 and featured > 1 and job.layout != "alert"
        system = prompts.for_draft(job, preferences, summary=with_summary, listed=featured < len(usable))
        prompt = "\n\n".join(each.text for each in usable)
        schema = prompts.draft_of(len(usable))
        length = min(8000, 2500 + 100 * job.facts_per_story * featured + 80 * (len(usable) - featured))
        try:
            answer = models.consult(job, ledger, "writing", system, prompt, schema, now, answer_tokens=length)
        except models.ModelUnavailable as error:
            failures += error.failures
            break
        writers.append(answer.model)
        failures += answer.failures
        statements, comments = _read(job, answer.value, usable, with_summary)
        allowance = _TOKENS_A_STORY * max(featured, _USUAL_STORIES) - answer.prompt_tokens - _REPAIR_OVERHEAD
        _repair(job.model_copy(update={"model": [answer.model]}), ledger, statements, allowance, now)
        judged += statements
        for index, each in dossiers.items():
            own = [statement for statement in statements if statement.dossier is each]
            stories[index] = _assemble(each, own, comments.get(each.number, ""))
    passed = sum(statement.passed for statement in judged)
    untranslated = sum(
        not new.featured and new.title == old.title and needs_translating(job, old)
        for new, old in zip(stories, report.stories, strict=True)
    )
    if judged:
        outcome = f"{passed} passed, {len(judged) - passed} replaced"
        logger.info("Checked the model's statements: %s", outcome)
        trace.add(trace.Event("decision", "claim check", outcome))
    elif writers:
        failures.append(Failure(source=writers[0], error="its answer held none of the stories"))
    return report.model_copy(
        update={
            "stories": stories,
            "writer": ", ".join(dict.fromkeys(writers)) if judged else "",
            "model_failures": list(dict.fromkeys(failures)),
            "claims_passed": passed,
            "claims_replaced": len(judged) - passed,
            "untranslated": untranslated if judged else 0,
        }
    )


def _preferences(job: JobBase, ledger: "Ledger") -> dict[str, str]:
    return Memory(job, ledger=ledger).preferences() if isinstance(job, MemorySettings) else {}


def _read(
    job: ReportSettings, draft: prompts.Draft, dossiers: list[Dossier], with_summary: bool
) -> tuple[list[_Statement], dict[int, str]]:
    """The draft's statements, judged, and the comments that pass, by story number."""
    owners = {id: each for each in dossiers for id in each.evidence}
    statements: list[_Statement] = []
    comments: dict[int, str] = {}

    def cited(written: prompts.Statement) -> str:
        return written.evidence.strip(" []").lower()

    def add(role: Role, owner: Dossier, written: prompts.Statement) -> None:
        # The headline of an update's article may well be old news.
        stale = role != "headline" and owner.story.kind == "update" and cited(written) == owner.headline_id
        evidence = None if stale else owner.evidence.get(cited(written))
        statements.append(_Statement(role, owner, evidence, one_line(written.text)))
        statements[-1].judge(job.language)

    for entry in draft.stories:
        # An entry is known by what it cites, so a model that miscounts cannot misfile it.
        owner = next((owners[id] for id in map(cited, [entry.headline, *entry.facts]) if id in owners), None)
        if owner is None or owner.number in comments:
            continue
        add("headline", owner, entry.headline)
        comments[owner.number] = ""
        is_update = owner.story.kind == "update"
        for fact in entry.facts[
            : len(owner.evidence) if is_update else job.facts_per_story * owner.story.featured
        ]:
            add("fact", owner, fact)
        if not owner.story.featured:
            continue
        for side in entry.conflict[:2]:
            add("conflict", owner, side)
        comment, quotes = one_line(entry.comment), [claim.quote for claim in owner.evidence.values()]
        if job.comment and not check.comment_faults(comment, quotes, owner.ordinary_words):
            comments[owner.number] = comment
    for written in draft.summary[: prompts.SUMMARY_SENTENCES * with_summary]:
        if owner := owners.get(cited(written)):
            add("summary", owner, written)
    return statements, comments


def _repair(
    job: ReportSettings, ledger: "Ledger", statements: list[_Statement], allowance: int, now: datetime
) -> None:
    """One more try for what failed, while tokens last: headlines first, then the best stories' facts."""
    tasks: list[_Task] = []
    shown = job.max_stories + LISTED_IN_MESSAGES
    for statement in sorted(
        statements,
        key=lambda each: (each.role != "headline" or each.dossier.number > shown, each.dossier.number),
    ):
        own = _tasks(statement)
        if (cost := sum(estimate_tokens(f"Task 10, {task.request}") for task in own)) <= allowance:
            allowance -= cost
            tasks += own
    if not tasks:
        return
    numbered = dict(enumerate(tasks, 1))
    system = prompts.for_repair(job, words=any(task.word for task in tasks))
    prompt = "\n".join(f"Task {number}, {task.request}" for number, task in numbered.items())
    try:
        repairs = models.ask(job, ledger, "repair", system, prompt, prompts.repairs_of(len(tasks)), now)
    except models.ModelUnavailable:
        return
    for rewritten in repairs.rewrites:
        if task := numbered.pop(rewritten.task, None):
            text = one_line(rewritten.text)
            if not task.word:
                task.statement.text = text
            for choice in [each for each in task.choices if each.lower() == text.lower()][:1]:
                task.statement.gloss(task.word, choice)
            task.statement.judge(job.language)


def _tasks(statement: _Statement) -> list[_Task]:
    if statement.evidence is None or statement.passed:
        return []
    # Written again, a translation would meet other gaps in the dictionary.
    if wanted := statement.glosses_wanted:
        return [
            _Task(statement, f"a word. {word}: {', '.join(choices)}", word, choices)
            for word, choices in wanted.items()
        ]
    form = "headline" if statement.role == "headline" else "sentence"
    faults = shorten("; ".join(fault.detail for fault in statement.faults[:2]), 140)
    return [_Task(statement, f"a {form}. Fault: {faults}\nEvidence: {statement.evidence.text}")]


def _assemble(dossier: Dossier, statements: list[_Statement], comment: str) -> Story:
    """What the model left out or got wrong stays as the plain writer had it."""
    story = dossier.story

    def claims(role: Role) -> list[Claim]:
        return [claim for each in statements if each.role == role and (claim := each.claim)]

    title = next((each.title for each in statements if each.role == "headline" and each.passed), story.title)
    sides = claims("conflict")
    sides = sides if len({side.url for side in sides}) == 2 and sides[0].text != sides[1].text else []
    headline = dossier.evidence.get(dossier.headline_id or "")
    facts = [
        fact for fact in claims("fact") if fact != headline and fact.quote not in {s.quote for s in sides}
    ]
    if plain.is_change(story) or (story.kind == "update" and story.new_facts):  # All of it counts as told.
        worded = {fact.quote: fact for fact in facts}
        facts = [worded.get(change.quote, change) for change in story.claims]
    else:
        facts = plain.without_repeats(facts)
    # A story with nothing to quote but its headline would show that twice, the second time as written.
    titles = {item.title for item in story.items}
    retitled = {
        each.quote: each for each in claims("headline") if each.text == title and each.quote in titles
    }
    as_it_was = [retitled.get(claim.quote, claim) for claim in story.claims]
    disputed = [side.model_copy(update={"disputed": True}) for side in sides]
    return story.model_copy(
        update={
            "title": title,
            "claims": facts + disputed or as_it_was,
            "summary": next(iter(claims("summary")), None) if story.featured else None,
            "comment": comment,
        }
    )
