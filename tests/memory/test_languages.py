"""English and Chinese sources in one job, with the default model, which reads only English."""

from datetime import timedelta

import pytest

from tests.support.desk import START, Desk
from tests.support.developments import parsed

FUNDING = (
    "Norvane raises $6.6 billion // Norvane has raised $6.6 billion from investors, it said on Wednesday."
)
FUNDING_IN_CHINESE = "Norvane完成66亿美元融资 // 人工智能公司Norvane周三宣布获得66亿美元新融资。"
QUAKE = "Magnitude 6.8 quake kills 12 in Chile // A 6.8 earthquake in Chile killed 12 and injured 31."
RELEASE = "Larkdb 3.1 released // The Larkdb team has released Larkdb 3.1 with faster startup."

ONE_EVENT = [
    (FUNDING, FUNDING_IN_CHINESE),
    (QUAKE, "智利发生6.8级地震，12人死亡 // 智利北部发生6.8级地震，造成12人死亡、31人受伤。"),
    (RELEASE, "Larkdb 3.1 正式发布 // Larkdb 团队发布了 3.1 版本，启动速度更快。"),
    ("Zenith recalls 120,000 heaters", "Zenith召回12万台取暖器"),
    (
        "Corvex to buy Helix for $4.87 billion // Corvex agreed to acquire Helix for $4.87 billion in cash.",
        "Corvex斥资49亿美元收购Helix // Corvex宣布将以约49亿美元现金收购基因检测公司Helix。",
    ),
    (
        "Orbit unveils Nova 7 phone // Orbit has unveiled the Nova 7, a $699 phone.",
        "Orbit Nova 7发布，售价699美元 // Orbit今天发布了新款手机Nova 7，起售价699美元。",
    ),
    (
        "Raven cuts 1,200 jobs // Raven Networks will lay off 1,200 people, 8% of its staff.",
        "Raven宣布裁员1200人 // 网络设备商Raven将裁员1200人，约占员工总数的8%。",
    ),
]
TWO_EVENTS = [
    (FUNDING, "Norvane推出新款语音助手 // Norvane周三发布了一款语音助手。"),
    (FUNDING, "Norvane首席技术官离职 // Norvane首席技术官宣布离职。该公司刚获得66亿美元融资。"),
    (FUNDING, "Helix完成66亿美元融资 // 基因检测公司Helix宣布获得66亿美元新融资。"),
    (FUNDING, "Norvane完成6.6亿美元融资 // Norvane周三宣布获得6.6亿美元新融资。"),
    (QUAKE, "云南发生山体滑坡，12人死亡 // 云南一处村庄发生山体滑坡，造成12人死亡。"),
    (RELEASE, "Larkdb 3.2 正式发布 // Larkdb 团队发布了 3.2 版本，启动速度更快。"),
    (RELEASE, "Larkdb 3.1 被曝存在严重漏洞 // 研究人员在 Larkdb 3.1 中发现了一个安全漏洞。"),
    (RELEASE, "Quillmark 3.1 正式发布 // Quillmark 团队发布了 3.1 版本。"),
    ("AI startup raises $25 million", "AI医疗公司融资2500万美元"),
    ("Orbit shares rise 5%", "Orbit手机销量下降5%"),
    ("Zenith shares close up 2.4% on Monday", "Zenith股价周二收涨2.4%"),
]


@pytest.mark.parametrize(("english", "chinese"), ONE_EVENT, ids=range(len(ONE_EVENT)))
def test_strong_evidence_makes_one_story(ledger, english, chinese):
    (story,) = Desk(ledger).run([parsed(english), parsed(chinese)])
    assert len(story.items) == 2
    for name, (first, then) in {"one": (english, chinese), "other": (chinese, english)}.items():
        desk = Desk(ledger, name=name)
        desk.run([parsed(first)])
        assert desk.run([parsed(then)]) == [], desk.selection.verdicts


@pytest.mark.parametrize(("english", "chinese"), TWO_EVENTS, ids=range(len(TWO_EVENTS)))
def test_weak_or_contrary_evidence_does_not(desk, english, chinese):
    assert len(desk.run([parsed(english), parsed(chinese)])) == 2


def test_the_same_figure_a_week_later_is_another_event(desk):
    desk.run([parsed(FUNDING, published=START)])
    (story,) = desk.run([parsed(FUNDING_IN_CHINESE, published=START + timedelta(days=7))], days=7)
    assert story.kind == "new"


def test_a_next_step_in_the_other_language_is_not_hidden(desk):
    desk.run([parsed(FUNDING)])
    assert desk.run([parsed("Norvane取消66亿美元融资 // Norvane周四宣布取消66亿美元的融资。")])


SUBJECTS = {
    ("zoo animals", "动物园"): (
        "Tiger escapes from its enclosure // A tiger got out of its enclosure at the city zoo on Monday.",
        "野生动物园一只老虎逃出围栏 // 周一，野生动物园的一只老虎逃出围栏，饲养员将其麻醉后送回。",
    ),
    ("phone fraud", "电信诈骗"): (
        "Gang cheated pensioners by telephone // The fraudsters phoned the elderly and posed as bank staff.",
        "警方捣毁一个诈骗团伙 // 该团伙冒充银行职员给老年人打电话，骗取他们的存款。",
    ),
    ("baseball", "棒球"): (
        "Hawks take the series in the ninth inning // A late home run won the baseball final for the Hawks.",
        "飞鹰队赢得棒球联赛冠军 // 飞鹰队凭借最后一局的本垒打赢下棒球联赛决赛。",
    ),
    ("semiconductors", "半导体"): (
        "New chip plant opens // The factory will make memory chips on advanced silicon wafers.",
        "新芯片工厂投产 // 这座晶圆厂将生产存储芯片和处理器。",
    ),
}


@pytest.mark.parametrize("topic", [topic for both in SUBJECTS for topic in both])
def test_a_topic_in_either_language_keeps_its_articles_in_both(ledger, topic):
    articles = {written: topic in topics for topics, both in SUBJECTS.items() for written in both}
    items = {written: parsed(written) for written in articles}
    shown = {
        item.key for story in Desk(ledger, topic=topic).run(list(items.values())) for item in story.items
    }
    wanted = {items[written].key for written, is_on in articles.items() if is_on}
    assert wanted <= shown
    assert len(shown - wanted) <= 2, "of six; in so small a run a doubtful one is shown"


def test_an_article_that_the_dictionary_cannot_read_is_shown(ledger):
    assert Desk(ledger, topic="baseball").run([parsed("검찰 인사 전망 // 조만간 인사가 있을 전망이다.")])
