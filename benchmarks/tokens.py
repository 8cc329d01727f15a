"""What a report of the saved pages costs in prompt tokens, through the command and a stand-in model.

python -m benchmarks.tokens DATA

Tokens are counted by tiktoken, which downloads its tables unless TIKTOKEN_CACHE_DIR has them.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import tiktoken

from tests.support.openai_server import StandInModel
from tests.support.web import Web
from tests.support.writer import copying, draft


def spoiling(body):
    return draft(body, lambda text: f"Okafor denied 987 {text}") if "Story 1" in str(body) else copying(body)


def chatting(body):
    """Prose at first, and JSON when asked again."""
    is_first = len(body["messages"]) == 2 and "Story 1" in str(body)
    return "Here is your digest." if is_first else copying(body)


WRITERS = {copying: "copies the evidence", spoiling: "fails throughout", chatting: "is prose, then sound"}


def measure(pages, language, writer, home):
    with Web() as web:
        model = StandInModel(web)
        model.answers = [writer]
        sources = [
            {"type": "page", "url": web.add(f"/{n}", gzip.decompress(page.read_bytes()))}
            for n, page in enumerate(pages)
        ]
        job = home / "job.yaml"
        job.write_text(
            json.dumps(
                {"name": "tokens", "language": language, "model": "openai:stand-in", "sources": sources}
            )
        )
        environment = os.environ | model.environment | {"PREFECT_DIGEST_HOME": str(home), "DO_NOT_TRACK": "1"}
        command = [Path(sys.executable).with_name("prefect-digest"), "preview", job, "--json"]
        result = json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)
    stories = result["stories"]
    billed = [
        prompt + json.dumps(body["response_format"])
        for prompt, body in zip(model.prompts, model.requests, strict=True)
    ]
    # Each call's two messages are framed by about eleven tokens.
    tokens = [
        sum(len(tiktoken.get_encoding(name).encode(text)) + 11 for text in billed)
        for name in ("o200k_base", "cl100k_base")
    ]
    featured, reported = (
        sum(story["featured"] for story in stories),
        sum(len(story["items"]) for story in stories),
    )
    return [reported, len(stories), featured, len(billed), *tokens]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data / "pages"
    truth = json.loads((folder / "truth.json").read_bytes())
    pages = sorted(folder.glob("*.html.gz"))
    chinese = [page for page in pages if truth[page.name.partition(".")[0]].get("lang") == "zh"]
    print(
        "| Pages | Job | The model's draft | Pages reported | Stories | Featured | Calls | o200k | cl100k |"
    )
    print("|--:|---|---|--:|--:|--:|--:|--:|--:|")
    for chosen, language, writer in [
        (pages[:20], "en", copying),
        (pages[:181], "en", copying),
        (pages[:181], "en", spoiling),
        (pages[:181], "en", chatting),
        (pages[:181], "zh", spoiling),
        (chinese, "zh", spoiling),
    ]:
        with TemporaryDirectory() as home:
            figures = measure(chosen, language, writer, Path(home))
        print(
            f"| {len(chosen)} | {language} | {WRITERS[writer]} | {' | '.join(f'{n:,}' for n in figures)} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
