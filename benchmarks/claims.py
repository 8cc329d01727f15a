"""How many corrupt claims the check stops, and how many faithful ones it keeps.

python -m benchmarks.claims DATA [--tuning] [--show]
"""

import argparse
import json
import random
import time
import zlib
from pathlib import Path

from benchmarks import rewording
from benchmarks.news import rows_of
from prefect_digest.reports.check import faults
from prefect_digest.reports.sentences import is_whole, prose
from tests.support.statements import statements

FREELY_WORDED = Path(__file__).parent.parent / "tests" / "reports" / "statements.txt"
CLAIMS_OF_A_KIND = {"en": 100, "zh": 50}


def articles(data, tuning):
    """Each article's language and whole sentences. The check was tuned on the other half of the articles."""
    rows = [
        row
        for name in ("stories-fulltext", "stories-excerpts", "affairs-chinese")
        for row in rows_of(data, name)
    ]
    pages = json.loads((Path(data) / "pages" / "truth.json").read_bytes())
    rows += [page | {"id": id} for id, page in pages.items() if page.get("lang") in ("en", "zh")]
    for row in rows:
        if zlib.crc32(row["id"].encode()) % 2 == tuning:
            sentences = [sentence for sentence in prose(row["text"][:2500]) if is_whole(sentence)]
            if sentences:
                yield "zh" if rewording.is_chinese("".join(sentences)) else "en", sentences


def cases(texts, count, rng):
    """(Whether it is faithful, its kind, the claim, the evidence that it cites)."""
    pool = [(sentence, article) for article in texts for sentence in article]

    def reworded(sentence):
        change = rng.choice([rewording.synonyms, rewording.all_at_once])
        return change(sentence, rng) or sentence

    def from_elsewhere(sentence, article):
        others = [other for other in article if other not in sentence and sentence not in other]
        return others and reworded(rng.choice(others))

    makers = [
        (True, kind, lambda s, _, change=change: change(s, rng))
        for kind, change in rewording.FAITHFUL.items()
    ]
    makers += [
        (
            False,
            kind,
            lambda s, _, change=change: change(reworded(s) if change != rewording.direction else s, rng),
        )
        for kind, change in rewording.CORRUPT.items()
    ]
    makers += [
        (False, "wrong source", lambda sentence, _: from_elsewhere(sentence, rng.choice(texts))),
        (False, "wrong sentence of the right source", from_elsewhere),
    ]
    for faithful, kind, make in makers:
        made = 0
        for sentence, article in rng.sample(pool, len(pool)):
            if made < count and (claim := make(sentence, article)) and claim != sentence:
                made += 1
                yield faithful, kind, claim, sentence


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--tuning", action="store_true", help="use the half that the check was tuned on")
    parser.add_argument("--show", action="store_true", help="print each claim that was misjudged")
    arguments = parser.parse_args()
    texts = list(articles(arguments.data, arguments.tuning))
    results, seconds = {}, 0.0
    for language, count in CLAIMS_OF_A_KIND.items():
        own = [sentences for its, sentences in texts if its == language]
        for faithful, kind, claim, evidence in cases(own, count, random.Random(7)):
            started = time.process_time()
            found = faults(claim, evidence, language)
            seconds += time.process_time() - started
            right = faithful != bool(found)
            for row in (kind, "all"):
                results.setdefault((faithful, row), {}).setdefault(language, []).append(right)
            if arguments.show and not right:
                print(f"{kind}: {[fault.detail for fault in found]}\n  {evidence}\n  {claim}")
    free = [(mark != "-", (mark == "-") == bool(faults(*case))) for mark, *case in statements(FREELY_WORDED)]
    print("| Claims | Kind | Number | English | Chinese | Both |\n|---|---|--:|--:|--:|--:|")
    for (faithful, kind), scores in sorted(results.items(), key=lambda row: (row[0][0], row[0][1] == "all")):
        both = scores["en"] + scores["zh"]
        rates = " | ".join(f"{sum(each) / len(each):.1%}" for each in (scores["en"], scores["zh"], both))
        print(f"| {'Faithful, kept' if faithful else 'Corrupt, stopped'} | {kind} | {len(both)} | {rates} |")
    total = sum(
        len(each) for (_, kind), scores in results.items() if kind == "all" for each in scores.values()
    )
    for wanted, label in ((True, "faithful kept"), (False, "corrupt stopped")):
        scores = [right for faithful, right in free if faithful == wanted]
        print(f"\nFreely worded, {label}: {sum(scores)} of {len(scores)}", end="")
    print(f"\n{1000 * seconds / total:.1f} ms of CPU a claim")


if __name__ == "__main__":
    main()
