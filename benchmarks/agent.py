"""How an agent's prompt, record and work grow with the length of its run.

A scripted model reads a meter at each step. Tokens are counted by SmolLM2's tokenizer, which gives each
digit a token, and so is hard on a digest of numbers.
"""

import json
import os
import tempfile
import time
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from prefect_digest.ledger import agent_turns, open_ledger
from tests.support.agents import METER, Project, play, reading_of
from tests.support.openai_server import call, finish, text_of
from tests.support.web import Web

RUNS = [
    ("one line", 0, 100),
    ("3,400 characters", 40, 100),
    ("50,000 characters", 600, 100),
    ("one line", 0, 500),
]


def measure(project, tokenizer, sentences, steps):
    answers = [call("meter", number=number) for number in range(1, steps + 1)]
    file = project.job(
        *answers,
        finish(),
        name=f"meters-{sentences}-{steps}",
        plugin=METER,
        tools=[{"tool": "meter", "with": {"sentences": sentences}}],
        max_steps=steps + 10,
        token_budget={"run": 10**8},
    )
    project.model.requests.clear()
    started = time.process_time()
    result = play(file)
    seconds = time.process_time() - started
    assert result["outcome"] == "success", result["failures"]

    early, late = (project.model.requests[step - 1] for step in (20, steps))
    prompts = [
        "\n".join([json.dumps(body["tools"]), *map(text_of, body["messages"])]) for body in (early, late)
    ]
    first, last = (len(tokenizer.encode(prompt).ids) for prompt in prompts)
    kept = sum(str(reading_of(number)) in prompts[1] for number in range(1, steps))
    with open_ledger().reading() as connection:
        stored = len(json.dumps(agent_turns.of_run(connection, result["run_id"])))
    return (
        f"{first:,} | {last:,} | {last / first:.2f} | {kept} of {steps - 1} | "
        f"{stored / steps / 1000:.1f} kB | {1000 * seconds / steps:.0f} ms"
    )


def main():
    tokenizer = Tokenizer.from_file(
        hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")
    ).compile()
    with tempfile.TemporaryDirectory() as folder, Web() as web:
        project = Project(web, Path(folder))
        os.environ.update(project.model.environment, PREFECT_DIGEST_HOME=f"{folder}/home")
        play(project.job(finish("nothing_to_report")))  # So that imports are not counted.
        print("| Each result | Steps | Tokens at 20 | At the last | Ratio | Readings kept | Stored | CPU |")
        for label, sentences, steps in RUNS:
            print(f"| {label} | {steps} | {measure(project, tokenizer, sentences, steps)} |", flush=True)


if __name__ == "__main__":
    main()
