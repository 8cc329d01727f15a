"""Which stories go to the model, and in which call."""

from collections.abc import Iterator

from prefect_digest.memory.words import is_mostly_unspaced
from prefect_digest.models.budget import estimate_tokens
from prefect_digest.records import Story
from prefect_digest.reports import check
from prefect_digest.reports.dossiers import Dossier, dossier
from prefect_digest.reports.settings import ReportSettings
from prefect_digest.reports.view import LISTED_IN_MESSAGES

_STORIES_A_CALL, _HEADLINES_A_CALL = 20, 60
_FIRST_CALL_TOKENS, _MOST_HEADLINE_TOKENS = 3700, 1200
"""Listed headlines fill the first call's evidence up to the one, and take no more than the other."""
_READ_FOR_LANGUAGE = 300

Batch = dict[int, Dossier]
"""By the story's place in the report."""


def batches(job: ReportSettings, stories: list[Story]) -> Iterator[Batch]:
    """The featured stories. With the first of them go the listed ones whose headlines need translating."""
    featured = [index for index, story in enumerate(stories) if story.featured]
    listed = [index for index, story in enumerate(stories) if not story.featured]
    in_messages = listed[:LISTED_IN_MESSAGES]
    first: Batch = {}
    for index in [
        *featured[:_STORIES_A_CALL],
        *(at for at in in_messages if needs_translating(job, stories[at])),
    ]:
        story = stories[index]
        first[index] = dossier(
            job, len(first) + 1, story, with_facts=story.featured or story.kind == "update"
        )
    room = _FIRST_CALL_TOKENS - sum(estimate_tokens(each.text) for each in first.values())
    room = min(room, _MOST_HEADLINE_TOKENS)
    waiting = (at for at in listed[LISTED_IN_MESSAGES:] if needs_translating(job, stories[at]))
    left_over = []
    for index in waiting:
        headline = dossier(job, len(first) + 1, stories[index], with_facts=False)
        room -= estimate_tokens(headline.text) + 1
        if room < 0:
            left_over = [index, *waiting] if job.translate_all else []
            break
        first[index] = headline
    yield first
    for indexes, size in ((featured[_STORIES_A_CALL:], _STORIES_A_CALL), (left_over, _HEADLINES_A_CALL)):
        for start in range(0, len(indexes), size):
            yield {
                index: dossier(job, number, stories[index], with_facts=stories[index].featured)
                for number, index in enumerate(indexes[start : start + size], 1)
            }


def needs_translating(job: ReportSettings, story: Story) -> bool:
    """Whether its headline is in another language than the job's. The article tells more than a headline."""
    if is_mostly_unspaced(story.title) != job.language.startswith(("zh", "ja", "ko")):
        return True
    opening = "".join(item.body[:_READ_FOR_LANGUAGE] for item in story.items[:1])
    same_script = is_mostly_unspaced(opening) == is_mostly_unspaced(story.title)
    return not check.is_in_language(f"{story.title} {opening}" if same_script else story.title, job.language)
