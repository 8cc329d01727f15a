"""Topic F1: a brief gets a topic in a few words and a mixed batch, and is scored on what it reports.

python -m benchmarks.topics DATA
"""

import sys
from statistics import mean

from benchmarks import news
from prefect_digest.memory import words
from tests.support.desk import Desk

ENGLISH = {
    "world": "world news and international politics",
    "sports": "sports",
    "business": "business and the economy",
    "scitech": "science and technology",
}
CHINESE = {
    "agriculture": "农业",
    "car": "汽车",
    "culture": "文化",
    "edu": "教育",
    "entertainment": "娱乐",
    "finance": "财经",
    "game": "游戏",
    "house": "房产",
    "military": "军事",
    "sports": "体育",
    "stock": "股票",
    "story": "情感故事",
    "tech": "科技",
    "travel": "旅游",
    "world": "国际新闻",
}
# The full articles have no categories, so their stories are model-labelled, by a part of each one's label.
FULL_ARTICLES = {
    "space and astronomy": "Launches_satellite smoke_rings astronauts "
    "supermoons meteor roadster first_planets tiangong",
    "technology": "equifax galaxy_s9 Broadcom Intel_smart PS4 former_Facebook ripple",
    "film, music and celebrities": "Recording_Academy chrissy Tarantino rihanna black_mirror",
    "business and finance": "goldman Broadcom ripple equifax panama",
    "war, terrorism and international conflict": "israel boko Benghazi "
    "hokkaido nice received_oil Launches_satellite vegas",
    "transport accidents": "nyc_subway tourist_boat croydon",
}
# These were labelled before the last changes to the method, and took no part in tuning.
UNSEEN_TOPICS = {
    "North Korea": "Launches_satellite hokkaido received_oil",
    "terrorist attacks and mass shootings": "Benghazi vegas nice boko",
    "cybersecurity and data breaches": "equifax",
    "consumer gadgets": "galaxy_s9 Intel_smart PS4",
    "Hollywood and the music industry": "Recording_Academy Tarantino rihanna black_mirror",
    "banks, taxes and offshore money": "goldman panama",
    "rockets and spacecraft": "Launches_satellite astronauts roadster tiangong",
    "trains, trams and subways": "nyc_subway croydon",
    "big tech companies": "amazon_and former_Facebook Broadcom Intel_smart galaxy_s9 PS4",
    "foreign affairs": "israel boko Benghazi hokkaido received_oil Launches_satellite panama nice",
    "science": "smoke_rings astronauts supermoons meteor first_planets tiangong roadster",
    "air travel": "chrissy",
}
# Likewise the Chinese saved pages, by their place, each under a Chinese and an English topic.
CHINESE_PAGES = {
    ("经济与贸易", "the economy and trade"): [86, 87, 99, 102, 109, 111, 113, 115, 137, 138, 142, 143, 168],
    ("体育赛事", "sport"): [110, 114, 121],
    ("国际局势", "international affairs"): [103, 113, 115, 122, 125, 137],
    ("旅游景点", "travel and tourism"): [127, 155],
    ("人工智能和科技公司", "AI and tech companies"): [106, 132],
    ("诗歌与文学", "poetry and literature"): [170, 174, 175, 177, 184],
    ("货币政策", "monetary policy"): [87, 143, 168],
    ("健康与饮食", "health and food"): [101, 151, 152],
}
JAPANESE_AND_KOREAN_PAGES = (91, 135, 163, 164, 167)

# The first 81 saved pages, model-labelled likewise by their place in truth.json. They were used in tuning.
PAGES = {
    "technology": [0, 9, 10, 26, 27, 43, 47, 48, 62, 65, 69, 70],
    "business and economy": [7, 10, 16, 29, 39, 45, 51, 53, 56, 66, 79, 80, 50],
    "politics": [1, 6, 24, 25, 35, 36, 37, 49, 60, 72, 73, 77, 29, 51, 67],
    "sport": [20, 41, 71, 75, 76],
    "entertainment": [15, 21, 31, 38, 40, 11, 13],
    "space exploration": [5, 14, 23, 54, 55, 64, 78],
    "cars": [2, 18, 19, 45, 46],
    "health and medicine": [33, 34, 52, 74, 6],
}


def f1(topic, rows, belongs):
    with news.empty_ledger() as ledger:
        stories = Desk(ledger, topic=topic).select([news.as_item(row) for row in rows]).stories
    reported, wanted = (
        {item.key for story in stories for item in story.items},
        {row["id"] for row in rows if belongs(row)},
    )
    return 2 * len(reported & wanted) / (len(reported) + len(wanted))


def report(name, scores):
    each = ", ".join(f"{key} {score:.2f}" for key, score in scores.items())
    print(f"| {name} | {mean(scores.values()):.3f} | {each} |")


def report_pages(name, rows, topics):
    scores = {
        topic: f1(topic, rows, lambda row, places=places: row["place"] in places)
        for topic, places in topics.items()
    }
    report(f"{len(rows)} {name}", scores)


def main(data):
    print("| Set | Mean F1 | By topic |\n|---|---|---|")
    for name, topics in (("topics-english", ENGLISH), ("topics-chinese", CHINESE)):
        rows = [row for row in news.rows_of(data, name) if news.held_out(row["id"])]
        scores = {
            key: f1(topic, rows, lambda row, key=key: row["category"] == key) for key, topic in topics.items()
        }
        report(f"{name}, {len(rows)} held-out items", scores)
    rows = news.rows_of(data, "stories-fulltext")
    for name, topics in (("topics used in tuning", FULL_ARTICLES), ("unseen topics", UNSEEN_TOPICS)):
        scores = {
            topic: f1(
                topic, rows, lambda row, parts=parts: any(part in row["story"] for part in parts.split())
            )
            for topic, parts in topics.items()
        }
        report(f"{len(rows)} full articles, {name}", scores)
    pages = [row | {"place": place} for place, row in enumerate(news.rows_of(data, "stories-pages"))]
    report_pages("saved pages", [row for row in pages[:81] if words.is_english(row["text"])], PAGES)
    rows = [
        row
        for row in pages[81:]
        if words.unspaced_share(row["text"][:800]) > 0.5 and row["place"] not in JAPANESE_AND_KOREAN_PAGES
    ]
    for at, language in enumerate(("Chinese", "English")):
        topics = {both[at]: places for both, places in CHINESE_PAGES.items()}
        report_pages(f"Chinese pages, unseen topics in {language}", rows, topics)


if __name__ == "__main__":
    main(sys.argv[1])
