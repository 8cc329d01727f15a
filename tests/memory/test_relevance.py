from datetime import timedelta

import pytest

from prefect_digest.memory import Memory
from prefect_digest.memory.mentions import first_mentioned
from prefect_digest.memory.ranking import merit
from prefect_digest.memory.settings import MemorySettings
from prefect_digest.records import Story
from tests.support.desk import START, Desk, article

MIXED = {
    "match": article(
        "Rovers win the cup final", "A late goal from their striker gave Rovers a 2-1 win and the trophy."
    ),
    "model": article(
        "Aurora releases open-weight model",
        "Aurora Labs published the weights of its new large language model.",
    ),
    "rates": article(
        "Central bank cuts rates", "The central bank lowered interest rates as inflation eased."
    ),
    "soup": article("A simple lentil soup", "This recipe needs lentils, onions and half an hour of cooking."),
    "car": article(
        "Voltra's new EV goes 600 km on a charge", "The carmaker's battery-powered sedan goes on sale in May."
    ),
    "比赛": article("临江队夺得联赛冠军", "临江队在决赛中以2比1战胜对手，球员和教练庆祝夺冠。"),
    "模型": article("星河科技开源700亿参数大模型", "星河科技今日开源一款大语言模型，允许免费商用。"),
    "降息": article("央行宣布降息", "央行今日下调贷款利率，以支持经济增长。"),
    "电车": article("飞驰发布新款电动车", "这款轿车续航600公里，将于五月上市。"),
}
ENGLISH = {name: item for name, item in MIXED.items() if name.isascii()}


def shown(desk, items):
    urls = {item.url for story in desk.select(list(items.values())).stories for item in story.items}
    return {name for name, item in items.items() if item.url in urls}


@pytest.mark.parametrize(
    ("topic", "wanted"),
    [
        ("sports", {"match", "比赛"}),
        ("体育新闻", {"match", "比赛"}),
        ("open-weight language models", {"model", "模型"}),
        ("开源大模型", {"model", "模型"}),
        ("electric vehicles", {"car", "电车"}),
        ("新能源汽车", {"car", "电车"}),
        ("interest rates", {"rates", "降息"}),
        ("cooking and football", {"soup", "match", "比赛"}),
    ],
)
def test_a_topic_in_either_language_picks_from_both(ledger, topic, wanted):
    assert shown(Desk(ledger, topic=topic), MIXED) == wanted


@pytest.mark.parametrize("name", ENGLISH)
def test_an_article_is_judged_the_same_alone(ledger, name):
    assert bool(shown(Desk(ledger, topic="artificial intelligence"), {name: MIXED[name]})) == (
        name == "model"
    )


def test_a_new_topic_or_term_brings_back_what_was_left_out(ledger):
    items = list(ENGLISH.values())
    assert [story.items for story in Desk(ledger, topic="sports").run(items)] == [[MIXED["match"]]]
    assert Desk(ledger, topic="sports").select(items).verdicts == []
    assert shown(Desk(ledger, topic="cooking"), ENGLISH) == {"soup"}
    Desk(ledger, exclude="lentil").run(items)
    assert shown(Desk(ledger), ENGLISH) == {"soup"}


@pytest.mark.parametrize(
    ("term", "text", "matches"),
    [
        ("mac", "A new machine", False),
        ("mac", "The Mac's keyboard", True),
        ("mac", "Two new Macs", True),
        ("battery", "Cheaper batteries", True),
        ("AI", "He said it again", False),
        ("AI", "国产AI芯片", True),
        ("US", "Tell us more", False),
        ("US", "The U.S. economy", True),
        ("C++", "Modern C++ tips", True),
        (".NET", "What is new in .NET 12", True),
        ("open source", "An open-source tool", True),
        ("regulat*", "New regulations", True),
        ("car", "Who cares", False),
        ("芯片", "国产芯片发布", True),
    ],
)
def test_terms_respect_word_boundaries(term, text, matches):
    assert bool(first_mentioned([term], article("", text))) == matches


def test_exclude_wins_over_include(ledger):
    assert shown(Desk(ledger, include="bank, soup，央行", exclude=["onion"]), MIXED) == {"rates", "降息"}


def test_a_models_short_name_and_folder_are_understood(tmp_path):
    def model(written):
        job = {"name": "news", "memory": {"embedding_model": written}}
        return MemorySettings.model_validate(job, context={"folder": tmp_path}).memory.embedding_model

    assert model("all-MiniLM-L6-v2") == "sentence-transformers/all-MiniLM-L6-v2"
    assert model("./mine") == str(tmp_path / "mine")


def order(desk, items):
    return [story.title for story in desk.select(items).stories]


def test_independent_sources_count_and_wire_copies_do_not(desk):
    wire = "The harbour of Holm has bought a crane that can lift the largest containers. " * 3
    copies = [article("Harbour buys a crane", wire) for _ in range(4)]
    told_twice = [article("Holm choir wins national prize"), article("National prize goes to Holm choir")]
    assert "choir" in order(desk, copies + told_twice)[0]


def test_fresher_and_weightier_stories_come_first(desk):
    old, fresh = (
        article("Choir wins", published=START - timedelta(days=5)),
        article("Comet seen", published=START),
    )
    assert order(desk, [old, fresh]) == ["Comet seen", "Choir wins"]
    assert order(desk, [old.model_copy(update={"weight": 3}), fresh]) == ["Choir wins", "Comet seen"]


def test_the_top_is_varied(desk):
    releases = [article(f"Widget 3.{minor} released", weight=1.2) for minor in range(3)]
    assert order(desk, [*releases, article("Comet seen")])[1] == "Comet seen"


def test_a_drop_lowers_its_like_and_recent_taste_outweighs_old(desk):
    draft = desk.draft(
        [article("United lose league match", "United lost 3-0 as their striker missed a penalty.")]
    )
    desk.approve(draft, dropped=[draft.stories[0].id])
    items, football = [MIXED["match"], MIXED["soup"]], MIXED["match"].title
    assert order(desk, items)[-1] == football
    desk.now += timedelta(days=90)
    Memory(desk.job).feedback("more", "football cup finals", at=desk.now)
    assert order(desk, items[::-1])[0] == football


def test_one_readers_taste_does_not_rank_anothers_report(ledger):
    Memory("news", reader="a").feedback("more", "soup recipes", at=START)
    items = [MIXED["match"], MIXED["soup"]]
    assert order(Desk(ledger, memory={"reader": "a"}), items)[0] == MIXED["soup"].title
    assert order(Desk(ledger, memory={"reader": "b"}), items)[0] == MIXED["match"].title


def test_a_bare_headline_ranks_below_a_story_with_text():
    written = MIXED["rates"]
    bare = written.model_copy(update={"text": written.title, "summary": ""})
    low, high = (merit(Story(id="s", title="t", items=[each]), 1, 0, START) for each in (bare, written))
    assert low < high
