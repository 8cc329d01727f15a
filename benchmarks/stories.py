"""Story F1: one brief a day, with default settings, no topic and no model.

python -m benchmarks.stories DATA
"""

import random
import sys
import time
from collections import Counter
from datetime import timedelta

from benchmarks import news
from tests.support.desk import START, Desk
from tests.support.developments import pairs, shown


def reported(rows):
    """The label of each new story, and the updates."""
    label_of, new, updates = {row["id"]: row["story"] for row in rows}, [], []
    with news.empty_ledger() as ledger:
        desk = Desk(ledger)
        for day, todays in news.by_day(rows):
            desk.now = START + timedelta(days=day)
            for story in desk.run([news.as_item(row, desk.now) for row in todays], days=0):
                if story.kind == "new":
                    new.append(news.commonest(label_of[item.key] for item in story.items))
                else:
                    updates.append(story)
    return new, updates


def small_jobs(rows, jobs=30):
    """Scores over jobs that read at most 20 articles in all, on a few stories of the same days."""
    chooser, labels, new = random.Random(0), set(), []
    for job in range(jobs):
        day = chooser.choice(rows)["day"]
        about = sorted({row["story"] for row in rows if row["day"] == day})
        stories = chooser.sample(about, min(len(about), chooser.randint(1, 8)))
        members = [row for row in rows if row["story"] in stories]
        chosen = chooser.sample(members, min(len(members), chooser.randint(2, 20)))
        labels |= {(job, row["story"]) for row in chosen}
        new += [(job, label) for label in reported(chosen)[0]]
    return news.story_scores(labels, new)


def strays(rows, runs):
    """The share of items in a story that is mostly another affair's, with all affairs in the news at once."""
    rows, members = sorted(rows, key=lambda row: row["id"]), {}
    affair_of = {news.as_item(row).url: row["story"] for row in rows}
    with news.empty_ledger() as ledger:
        desk = Desk(ledger)
        for run in range(runs):
            desk.run([news.as_item(row, desk.now) for row in rows[run::runs]], days=1 / runs)
            for verdict in desk.selection.verdicts:
                members.setdefault(verdict.story, []).append(affair_of[verdict.url])
    astray = sum(len(affairs) - affairs.count(news.commonest(affairs)) for affairs in members.values())
    return astray / len(rows), len(members)


def show_developments():
    for part in ("fitted", "held_out"):
        cases = pairs(part)
        with news.empty_ledger() as ledger:
            counts = Counter(zip((case[2] for case in cases), shown(ledger, cases), strict=True))
        developments, retellings = (
            f"{counts[is_news, True]} of {counts[is_news, True] + counts[is_news, False]}"
            for is_news in (True, False)
        )
        print(f"{part} cases shown: {developments} developments, {retellings} retellings")


def main(data):
    not_fitted = {}
    print("| Set | Stories | F1 | Missed | Repeats | Updates | Held out: stories, F1, missed | CPU s |")
    print("|---|---|---|---|---|---|---|---|")
    for name in news.STORY_SETS:
        rows = [row for row in news.rows_of(data, f"stories-{name}") if row["day"] <= news.LAST_SCORED_DAY]
        started = time.process_time()
        new, updates = reported(rows)
        assert all(update.new_facts and update.earlier for update in updates)
        labels = {row["story"] for row in rows}
        unseen = labels - {row["story"] for row in news.fitted_stories(data, name)}
        not_fitted[name] = [row for row in rows if row["story"] in unseen]
        f1, missed, repeats = news.story_scores(labels, new)
        unseen_f1, unseen_missed, _ = news.story_scores(unseen, [label for label in new if label in unseen])
        print(
            f"| {name} | {len(labels)} | {f1:.3f} | {missed:.1%} | {repeats:.1%} "
            f"| {len(updates) / (len(updates) + len(new)):.1%} "
            f"| {len(unseen)}, {unseen_f1:.3f}, {unseen_missed:.1%} | {time.process_time() - started:.0f} |"
        )
    for name, rows in not_fitted.items():
        print(
            "{}, held out, in small jobs: F1 {:.3f}, missed {:.1%}, repeats {:.1%}".format(
                name, *small_jobs(rows)
            )
        )
    show_developments()
    for runs in (1, 10, 60):
        share, stories = strays(news.rows_of(data, "affairs-chinese"), runs)
        print(f"affairs-chinese in {runs} runs: {share:.1%} of items astray, in {stories} stories")


if __name__ == "__main__":
    main(sys.argv[1])
