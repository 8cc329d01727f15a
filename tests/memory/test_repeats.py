"""The ways in which feed tools tell a thing twice, or lose it."""

import subprocess
import sys
from datetime import timedelta

import pytest

from prefect_digest.memory import selection, shelf
from tests.support.desk import Desk, article

FERRY = (
    "The ferry between Holm and Varde will run every hour from April, the operator said. "
    "The company has bought a second ship for the route. Commuters have asked for more sailings for years. "
    "A return ticket will cost $14. The crossing takes 40 minutes. The harbour master is Ingrid Dahl."
)
URL = "https://coast.example/ferry"


def ferry(text=FERRY, title="Holm ferry to run every hour", **fields):
    return article(title, text, **{"url": URL} | fields)


def outcomes(desk):
    return [verdict.outcome for verdict in desk.selection.verdicts]


def test_the_same_feed_read_twice_or_across_midnight_is_nothing_new(desk):
    assert len(desk.run([ferry()])) == 1
    assert desk.run([ferry()], days=0) == []
    assert desk.run([ferry()], days=1) == []
    assert selection.unseen_items(desk.job, desk.ledger, [ferry()]) == []


def test_one_article_through_two_feeds_is_one_item(desk):
    (story,) = desk.run([ferry(revision="first feed"), ferry(revision="second feed")])
    assert len(story.items) == 1
    assert desk.run([ferry(revision="third feed")]) == []


def test_an_edited_headline_with_a_new_link_and_the_same_body_is_not_new(desk):
    desk.run([ferry()])
    assert desk.run([article("Good news at last: operator ends the long wait", FERRY)]) == []
    assert outcomes(desk) == ["repeat"]


def test_distinct_articles_with_one_id_stay_distinct(desk):
    desk.run([ferry()])
    (story,) = desk.run([ferry("The school choir won the national prize.", "Choir wins prize")])
    assert (story.kind, story.title) == ("new", "Choir wins prize")


@pytest.mark.parametrize(
    ("old", "new", "fact"),
    [
        ("$14", "$17", "A return ticket will cost $17."),
        ("40 minutes", "14 minutes", "The crossing takes 14 minutes."),
        ("will run", "will not run", "will not run every hour"),
        ("from April", "from June", "from June"),
        ("Ingrid Dahl.", "Ingrid Dahl. The plan has now been cancelled.", "cancelled"),
    ],
)
def test_a_told_article_corrected_in_place_is_an_update_that_gives_the_change(desk, old, new, fact):
    (told,) = desk.run([ferry()])
    told_at = desk.now
    corrected = ferry(FERRY.replace(old, new))
    (update,) = desk.run([corrected])
    assert (update.kind, update.id, update.items) == ("update", told.id, [corrected])
    assert [fact in each.text for each in update.new_facts] == [True]
    assert update.earlier.told_at == told_at
    assert desk.run([corrected]) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("has bought", "has purchased"),
        ("Updated 5 minutes ago.", "Updated 3 hours ago."),
        ("12 comments", "48 comments"),
    ],
)
def test_an_edit_that_changes_no_fact_is_not_an_update(desk, old, new):
    text = f"{FERRY}\nUpdated 5 minutes ago.\n12 comments"
    desk.run([ferry(text)])
    assert desk.run([ferry(text.replace(old, new))]) == []


def test_a_correction_that_is_taken_back_is_an_update_too(desk):
    desk.run([ferry(), article("Hourly ferry for Holm", FERRY.replace("said", "announced"))])
    desk.run([ferry(FERRY.replace("$14", "$17"))])
    (update,) = desk.run([ferry(revision="changed back")])
    assert [fact.text for fact in update.new_facts] == ["A return ticket will cost $14."]


def test_an_outlet_that_corrects_itself_to_what_was_told_is_no_update(desk):
    desk.run(
        [
            article(
                "Ferry to Holm goes hourly",
                "From April the Holm ferry will sail every hour. A return will cost $14.",
            )
        ]
    )
    long_article = FERRY + " Islanders have welcomed the timetable." * 15
    assert desk.run([ferry(long_article.replace("$14", "$41"))]) == []
    assert desk.run([ferry(long_article)]) == []


def test_a_sentence_added_to_a_file_is_an_update(desk):
    desk.run([ferry("Buy milk.", "Shopping", url="file:///notes/shopping.md")])
    (update,) = desk.run(
        [ferry("Buy milk.\nCall the plumber about the leak.", "Shopping", url="file:///notes/shopping.md")]
    )
    assert [fact.text for fact in update.new_facts] == ["Call the plumber about the leak."]


def test_a_very_large_story_stays_one(desk):
    (story,) = desk.run([article("Holm ferry to run every hour") for _ in range(400)])
    assert len(story.items) == 400


def test_a_chinese_figure_corrected_in_place_is_an_update(desk):
    text = "长川大桥今天通车。大桥全长3200米。8月起，工程总投资为12亿元。"
    desk.run([ferry(text, "长川大桥通车")])
    (update,) = desk.run([ferry(text.replace("12亿", "15亿"), "长川大桥通车")])
    assert [fact.text for fact in update.new_facts] == ["8月起，工程总投资为15亿元。"]


def test_a_fact_that_several_outlets_bring_is_given_once(desk):
    desk.run(
        [
            article(
                "Mine collapse at Orlova kills 4",
                "Four miners died when a shaft collapsed at the Orlova mine.",
            )
        ]
    )
    (update,) = desk.run(
        [
            article("Orlova mine death toll rises to 9", "The toll from the Orlova mine collapse rose to 9."),
            article("Nine dead in Orlova mine collapse", "Nine miners are now known to have died at Orlova."),
        ]
    )
    assert (len(update.new_facts), len(update.items)) == (1, 2)


def test_a_standalone_item_is_news_even_if_worded_like_the_last(desk):
    def change(revision):
        return ferry("The price changed.", "Pricing page changed", standalone=True, revision=revision)

    first, second = desk.run([change("1"), change("2")])
    (third,) = desk.run([change("1"), change("3")])
    assert len({first.id, second.id, third.id}) == 3


def test_a_retelling_is_known_long_after_it_left_the_recent_articles(desk, monkeypatch):
    monkeypatch.setattr(shelf, "RECENT", 2)
    desk.run([ferry()])
    desk.run([article("Choir wins national prize"), article("Museum buys a rare map")])
    retold = article(
        "Hourly sailings for Holm ferry", "From April the Holm to Varde ferry will sail every hour."
    )
    assert desk.run([retold], days=200) == []


def test_retention_frees_the_disk_and_nothing_comes_back(ledger):
    from prefect_digest.memory import Memory

    desk = Desk(ledger, memory={"retention": "30d"})
    desk.run([ferry(published=desk.now)])
    selection.update_index(desk.job, ledger)
    old_index = set(ledger.folder.glob("index/*"))
    desk.run(days=31)
    selection.update_index(desk.job, ledger)
    held = Memory(desk.job).stats()
    assert (held.articles, held.conclusions, held.stories, held.items_seen) == (0, 0, {}, 1)
    assert not old_index & set(ledger.folder.glob("index/*"))
    edited = ferry(FERRY + " Edited.", published=desk.now - timedelta(days=32))
    assert desk.run([ferry(), article("Another headline", FERRY), edited]) == []


def test_items_with_no_words_or_odd_characters_are_kept(desk):
    items = [article(""), article("!!!"), article("Nul \0 in a headline", "1" * 5000), article("🙂", "第")]
    assert {item.url for story in desk.run(items) for item in story.items} == {item.url for item in items}
    assert desk.run(items) == []


def test_a_run_with_nothing_unseen_imports_nothing_heavy(desk):
    desk.run([ferry()])
    selection.update_index(desk.job, desk.ledger)
    script = """
import sys
from prefect_digest.ledger import open_ledger
from tests.support.desk import Desk, selection
desk = Desk(open_ledger())
assert desk.run() == []
selection.update_index(desk.job, desk.ledger)
assert not {"numpy", "chromadb", "onnxruntime"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_item_gets_a_verdict(ledger):
    desk = Desk(ledger, exclude="casino")
    desk.run([ferry()])
    items = [ferry(), article("Ferry story", FERRY), article("Casino opens"), article("Choir wins prize")]
    verdicts = desk.select(items).verdicts + selection.explain_seen(desk.job, ledger, items)
    by_url = {verdict.url: verdict for verdict in verdicts}
    assert [by_url[item.url].outcome for item in items] == ["seen", "repeat", "excluded", "shown"]
    assert by_url[URL].reason.endswith('part of "Holm ferry to run every hour", told on 2027-03-02')


def test_a_turn_that_two_outlets_have_leads_a_story_that_is_first_read_after_it(desk):
    deal = "Norvik's $2.4 billion takeover of Aldine Foods"
    written = [
        (
            f"Regulator to review {deal}",
            f"The competition regulator said on Monday it will review {deal}. "
            "Farmers' groups have argued that the deal would push down milk prices.",
        ),
        (f"Regulator blocks {deal}", f"The competition regulator on Wednesday blocked {deal}."),
        ("Norvik's $2.4bn Aldine deal vetoed by watchdog", f"The antitrust watchdog has vetoed {deal}."),
    ]
    [story] = desk.run(
        [
            article(title, text, published=desk.now + timedelta(hours=6 * at), weight=1 if at else 4)
            for at, (title, text) in enumerate(written)
        ]
    )
    assert story.title == written[2][0]
