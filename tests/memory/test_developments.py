"""Turns of a story that change no figure, in words that no rule knows."""

from datetime import timedelta

import pytest

from prefect_digest.memory.conflicts import Reading
from prefect_digest.memory.developments import Comparison, chance_of_development
from prefect_digest.memory.embedding import embedder_for
from prefect_digest.memory.settings import DEFAULT_MODEL
from prefect_digest.memory.updates import Known
from tests.support.desk import START, article
from tests.support.developments import pairs, parsed, shown

TRAPPED = (
    "Whale trapped in Oster harbour // A young humpback whale has been trapped in Oster harbour since Monday."
)
FREE = "The humpback whale left Oster harbour on Tuesday, guided by volunteers in small boats."


def test_most_developments_are_shown_and_most_retellings_are_not(ledger):
    cases = pairs("fitted")[::5]
    results = shown(ledger, cases)
    for is_news, least, most in ((True, 0.6, 1), (False, 0, 0.35)):
        own = [result for result, case in zip(results, cases, strict=True) if case[2] == is_news]
        assert least <= sum(own) / len(own) <= most


def test_the_fact_is_the_statement_and_not_a_caption(desk):
    desk.run([parsed(TRAPPED)])
    (update,) = desk.run([article("Oster harbour whale swims out to sea", f"Photo: Getty Images.\n{FREE}")])
    assert (update.kind, [fact.text for fact in update.new_facts]) == ("update", [FREE])


def test_a_later_date_raises_the_odds_and_an_earlier_one_lowers_them():
    told = parsed(TRAPPED, published=START)

    def chance(days):
        later = article("Oster harbour whale swims out to sea", FREE, published=START + timedelta(days=days))
        comparison = Comparison(Reading(later), [Reading(told)], Known([told]).units)
        return chance_of_development(comparison, embedder_for(DEFAULT_MODEL))

    assert chance(-1) < chance(1) < chance(5)


def test_a_disease_named_with_its_number_is_no_new_figure(desk):
    said = "The health agency's chief said on Monday that it is too early to rule out a laboratory leak."
    desk.run([article("Too early to rule out COVID lab leak, chief says", said)])
    assert desk.run([article("Chief: too early to rule out COVID-19 lab leak", f"GENEVA - {said}")]) == []


@pytest.mark.parametrize("body", ["", "12345", "\u200b", "字" * 5000, "whale " * 5000], ids=range(5))
def test_any_body_can_be_weighed(body):
    told, later = parsed(TRAPPED), Reading(parsed(TRAPPED).model_copy(update={"title": "42", "text": body}))
    comparison = Comparison(later, [Reading(told)], Known([told]).units)
    assert 0 <= chance_of_development(comparison, embedder_for(DEFAULT_MODEL)) <= 1
