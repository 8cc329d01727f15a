"""This product beside gpt-researcher 0.16.1, in one run on the same pages, and each interface's speed.

    python -m benchmarks.peer DATA PEER [--pages 181] [--repeats 3]

PEER is the Python of an environment that has gpt-researcher, which needs Python 3.12:

    python3.12 -m venv peer && peer/bin/pip install gpt-researcher==0.16.1

The pages are on 20 loopback hosts that each answer after 150 ms. Both sides get the pages' addresses and a
stand-in model that answers at once. The peer has its default settings.
"""

import argparse
import json
import os
import re
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.brief import DELAY_SECONDS, HOSTS, pages_of, serve
from benchmarks.measuring import EMPTY_FLOW, cost_of, show
from tests.support.openai_server import StandInModel
from tests.support.prefect_server import COMMAND, Up, eventually, prefect_server
from tests.support.web import Reply, Web
from tests.support.writer import copying

PEER_RUN = """
import asyncio, json, sys
from gpt_researcher import GPTResearcher

async def main():
    researcher = GPTResearcher("What is in the news?", source_urls=json.load(open(sys.argv[1])))
    await researcher.conduct_research()
    print("REPORT", await researcher.write_report())

asyncio.run(main())
"""


def peer_chat(request):
    asked = json.dumps(request.json["messages"])
    if "agent_role_prompt" in asked:
        text = json.dumps({"server": "News agent", "agent_role_prompt": "You report the news."})
    elif "search queries" in asked:
        text = json.dumps(["latest news", "recent events", "new announcements"])
    else:
        text = "# News\n\nThis is the report."
    head = {"id": "1", "created": 1, "model": request.json["model"]}
    message = {"role": "assistant", "content": text}
    if not request.json.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return head | {"object": "chat.completion", "choices": [choice]}
    choice = {"index": 0, "delta": message, "finish_reason": "stop"}
    chunk = json.dumps(head | {"object": "chat.completion.chunk", "choices": [choice]})
    return Reply(f"data: {chunk}\n\ndata: [DONE]\n\n", headers={"Content-Type": "text/event-stream"})


def peer_environment(web, python):
    web.add("/peer/chat/completions", peer_chat)
    encodings = next(
        Path(python).parent.parent.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers")
    )
    return {
        "OPENAI_BASE_URL": web.url("/peer"),
        "OPENAI_API_KEY": "none",
        "ALLOW_PRIVATE_URLS": "true",
        "RETRIEVER": "custom",
        "RETRIEVER_ENDPOINT": web.add("/search", []),
        "TIKTOKEN_CACHE_DIR": str(encodings),
        "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    }


def slow(html):
    return lambda _: time.sleep(DELAY_SECONDS) or html


def seconds_between(earlier, later):
    return (later - earlier).total_seconds()


def pickups(api, run_id):
    """Each time that the worker took the run up, and each time that it was resumed."""
    states = api.http.get("/flow_run_states/", params={"flow_run_id": run_id}).json()
    times = sorted((datetime.fromisoformat(state["timestamp"]), state["name"]) for state in states)
    return (
        [at for at, name in times if name == "Pending"],
        [at for at, name in times if name == "Resuming"],
        times,
    )


def under_up(folder, api_url, job, web, repeats):
    """Medians of: pickup to draft, approval to pickup, pickup to message, and a run with nothing new."""
    arrivals = []
    hook = web.add("/hook", lambda _: arrivals.append(datetime.now(UTC)) or "")
    measured = []
    for number in range(repeats):
        project = folder / f"served-{number}"
        project.mkdir()
        name = f"served-{number}"
        (project / "job.yaml").write_text(
            json.dumps(job | {"name": name, "deliver": [{"type": "webhook", "url": hook}]})
        )
        with Up(project, project / "home", api_url) as up:
            run_id = up.api.start(name)
            assert up.api.settled(run_id)["type"] == "PAUSED", up.log.read_text()
            artifact = up.api.post("/artifacts/filter", flow_runs={"id": {"any_": [run_id]}})[0]
            up.api.resume(run_id, decision="approve")
            eventually(lambda: len(arrivals) > number)  # noqa: B023
            assert up.api.settled(run_id)["name"].startswith("Delivered")
            taken, resumed, _ = pickups(up.api, run_id)
            again = up.api.start(name)
            assert up.api.settled(again)["name"].startswith("NothingNew")
            taken_again, _, states = pickups(up.api, again)
        measured.append(
            (
                seconds_between(taken[0], datetime.fromisoformat(artifact["created"])),
                seconds_between(resumed[0], taken[-1]),
                seconds_between(taken[-1], arrivals[-1]),
                seconds_between(taken_again[0], states[-1][0]),
            )
        )
    return [median(each) for each in zip(*measured, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("peer")
    parser.add_argument("--pages", type=int, default=181)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    rounds = range(options.repeats)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        web, *hosts = (stack.enter_context(Web()) for _ in range(HOSTS + 1))
        pages = islice(pages_of(options.data), options.pages)
        urls = [hosts[n % HOSTS].add(f"/page/{name}", slow(html)) for n, (name, _, html) in enumerate(pages)]
        (folder / "urls.json").write_text(json.dumps(urls))
        model = StandInModel(web)
        model.answers = [copying]
        job = {
            "name": "news",
            "model": "openai:stand-in",
            "sources": [{"type": "page", "url": url} for url in urls],
        }
        (folder / "job.yaml").write_text(json.dumps(job))
        api_url = stack.enter_context(prefect_server(folder))
        os.environ.update(
            model.environment, PREFECT_HOME=str(folder), DO_NOT_TRACK="1", PREFECT_API_URL=api_url
        )

        def ours(command, file, home):
            os.environ["PREFECT_DIGEST_HOME"] = str(folder / home)
            return cost_of([*COMMAND, command, str(folder / file), "--json"])

        def peers():
            command = [options.peer, "-c", PEER_RUN, str(folder / "urls.json")]
            cost = cost_of(command, env=os.environ | peer_environment(web, options.peer), cwd=folder)
            assert re.search("REPORT.*This is the report", cost.output, re.S), "the peer wrote no report"
            return cost

        empty, _ = show("An empty Prefect flow", [cost_of(EMPTY_FLOW) for _ in range(5)])
        # In turns, so that both sides meet the same machine.
        theirs, firsts = zip(*((peers(), ours("run", "job.yaml", f"home-{n}")) for n in rounds), strict=True)
        result = json.loads(firsts[-1].output)
        assert result["status"] == "delivered" and result["usage"]["model_calls"], result["failures"]
        peer, _ = show("gpt-researcher", theirs)
        first, _ = show("run, first time", firsts)
        reported = sum(len(story["items"]) for story in result["stories"])
        print(f"  {peer / first:.2f} times the peer's speed; {reported} of {len(urls)} pages reported")
        calls = len(model.requests)
        again, _ = show("run, nothing new", [ours("run", "job.yaml", f"home-{rounds[-1]}") for _ in range(5)])
        print(f"  {again / empty:.2f} empty flows; model calls: {len(model.requests) - calls}")

        feeds = serve(options.data, hosts, options.pages)
        (folder / "feeds.yaml").write_text(json.dumps({"name": "feeds", "sources": feeds}))
        show("preview of 20 feeds", [ours("preview", "feeds.yaml", "previews")])
        preview, _ = show(
            "preview, already fetched", [ours("preview", "feeds.yaml", "previews") for _ in range(5)]
        )
        print(f"  {preview / empty:.2f} empty flows")

        to_draft, to_pickup, to_message, quiet = under_up(folder, api_url, job, web, options.repeats)
        print(f"Under up, pickup to draft        {to_draft:6.1f} s  {peer / to_draft:.2f} times the peer")
        print(f"Under up, approval to pickup     {to_pickup:6.1f} s")
        print(f"Under up, pickup to message      {to_message:6.1f} s  {to_message / empty:.2f} empty flows")
        print(f"Under up, nothing new            {quiet:6.1f} s  {quiet / empty:.2f} empty flows")


if __name__ == "__main__":
    main()
