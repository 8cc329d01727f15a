"""Update against repeat against new story, on runs too small for statistics."""

import pytest

from tests.support.desk import Desk
from tests.support.developments import cases_in, parsed

CASES = cases_in("novelty")


def cases(kind, mark="missed"):
    missed = pytest.mark.xfail(strict=True, reason="a known limit of working without a model")
    return [
        pytest.param(case, id=case["name"], marks=[missed] * ("missed" in case or mark in case))
        for case in CASES[kind]
    ]


@pytest.mark.parametrize("case", cases("edited"))
def test_an_edit_of_a_told_article(desk, case):
    told = parsed(case["told"])
    desk.run([told])
    stories = desk.run([parsed(case["then"], url=told.url)])
    assert (stories[0].kind if stories else "repeat") == case["is"]
    assert all(case["fact"] in story.new_facts[0].text for story in stories)


@pytest.mark.parametrize("case", cases("topical"))
def test_a_topic_as_a_user_types_it(ledger, case):
    on, off = ([parsed(written) for written in case[side]] for side in ("on", "off"))
    stories = Desk(ledger, topic=case["name"]).run(on + off)
    assert {item.title for story in stories for item in story.items} == {item.title for item in on}


@pytest.mark.parametrize("case", cases("later"))
def test_an_article_after_a_told_story(ledger, case):
    desk = Desk(ledger)
    (told,) = desk.run([parsed(case["told"])])
    later = parsed(case["then"])
    stories = desk.run([later])
    found = stories[0].kind if stories else "repeat"
    assert found in case["is"].split(" or "), desk.selection.verdicts[0].reason
    if found == "update":
        (update,) = stories
        assert update.id == told.id
        assert any(case["fact"] in fact.text for fact in update.new_facts), update.new_facts
        assert all(fact.quote in f"{later.title}\n{later.text}" for fact in update.new_facts)
        assert update.earlier.text in case["told"]
    assert desk.run([parsed(case["then"])]) == [], "another outlet's copy of it is no news either"


@pytest.mark.parametrize("case", cases("together"))
def test_articles_in_one_run(ledger, case):
    stories = Desk(ledger).run([parsed(written) for written in case["articles"]])
    assert len(stories) == case["stories"], [[item.title for item in story.items] for story in stories]


@pytest.mark.parametrize("case", cases("together", "missed_one_a_run"))
def test_the_same_articles_one_a_run(ledger, case):
    desk = Desk(ledger)
    entries = [story for written in case["articles"] for story in desk.run([parsed(written)], days=0.1)]
    assert len(entries) == case["stories"], [(story.kind, story.title) for story in entries]
