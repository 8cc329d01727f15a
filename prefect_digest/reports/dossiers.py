"""What the model is shown of a story: a few sentences, each with an id. Never a page or a link."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from string import ascii_lowercase

from prefect_digest.memory.words import TOKEN, stem
from prefect_digest.models.budget import estimate_tokens
from prefect_digest.records import Claim, Story, quoting
from prefect_digest.reports import plain
from prefect_digest.reports.check.quantities import quantities
from prefect_digest.reports.sentences import addresses_a_model, overlap, terms
from prefect_digest.reports.settings import ReportSettings
from prefect_digest.text import one_line, shorten

_TOKENS_A_STORY, _TOKENS_A_FACT = 90, 65
_SEARCHED_FOR_WORDS = 6000


@dataclass(frozen=True)
class Dossier:
    number: int
    story: Story
    """As the plain writer left it."""
    evidence: dict[str, Claim]
    headline_id: str | None
    earlier: str

    @property
    def text(self) -> str:
        if not self.story.featured and list(self.evidence) == [self.headline_id]:
            return "".join(f"{id}: {claim.text}" for id, claim in self.evidence.items())
        lines = [f"Story {self.number}"]
        lines += [f"Told before: {self.earlier}"] if self.earlier else []
        return "\n".join(lines + [f"{id}: {claim.text}" for id, claim in self.evidence.items()])

    @cached_property
    def ordinary_words(self) -> frozenset[str]:
        """The words that its articles write in lower case, and so are not names."""
        texts = (item.text[:_SEARCHED_FOR_WORDS] for item in self.story.items[:6])
        return frozenset(stem(word) for text in texts for word in TOKEN.findall(text) if word.islower())


def dossier(job: ReportSettings, number: int, story: Story, *, with_facts: bool) -> Dossier:
    """Its size is fixed by the job's `length`, however many or long the articles are."""
    allowance = _TOKENS_A_STORY + _TOKENS_A_FACT * (job.facts_per_story if story.featured else 1)
    earlier = shorten(one_line(story.earlier.text), 160) if story.earlier and story.featured else ""
    earlier = "" if addresses_a_model(earlier) else earlier
    allowance -= min(estimate_tokens(earlier), allowance // 3)
    headlines = [quoting(item, item.title) for item in story.items[:1] if item.title.strip()]
    sentences = _sentences(job, story) if with_facts else []
    chosen: list[Claim] = []
    # The lead sentence has first call on the allowance.
    for claim in dict.fromkeys([*sentences[:1], *headlines, *sentences[1:]]):
        cost = estimate_tokens(claim.text) + 3
        if cost <= allowance and not addresses_a_model(claim.text):
            chosen.append(claim)
            allowance -= cost
    chosen.sort(key=lambda claim: claim not in headlines)
    evidence = {f"{number}{letter}": claim for letter, claim in zip(ascii_lowercase, chosen, strict=False)}
    has_headline = bool(chosen) and chosen[0] in headlines and chosen[0] not in sentences
    return Dossier(number, story, evidence, f"{number}a" if has_headline else None, earlier)


def _sentences(job: ReportSettings, story: Story) -> list[Claim]:
    claims = story.claims if job.review else plain.key_claims(story, job.facts_per_story + 2, job.language)
    rival = None if job.review else _rival(story, claims[:2], job.language)
    ordered = [*claims[:2], *([rival] if rival else []), *claims[2:]]
    return [claim.model_copy(update={"text": one_line(claim.quote), "disputed": False}) for claim in ordered]


def _rival(story: Story, claims: list[Claim], language: str) -> Claim | None:
    """Another source's sentence that makes the same point as one of the claims, with other figures."""
    if story.kind == "update" or len(story.items) < 2:
        return None
    others = plain.quotable(story, language)
    for claim in claims:
        for other in others:
            if other.url != claim.url and overlap(terms(claim.text), terms(other.text)) >= 0.5:
                own, theirs = _figures(claim), _figures(other)
                if own - theirs and theirs - own:
                    return other
    return None


def _figures(claim: Claim) -> set[Decimal]:
    return {each.value for each in quantities(claim.text) if each.dimension != "weekday" and not each.implied}
