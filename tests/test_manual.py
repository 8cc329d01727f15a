"""The manual's links lead somewhere, its job files load, and its first steps and programs work."""

import re
import shlex
from pathlib import Path

import pytest

from prefect_digest.jobs.loading import load_job
from tests.support.openai_server import StandInModel

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"(?ms)^```(\w*)\n(.*?)^```")


def blocks(page, language):
    return [body for kind, body in FENCED.findall(page.read_text()) if kind == language]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", FENCED.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings_that_exist(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text()))
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', prose):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


def test_whole_job_files_load(tmp_path, monkeypatch):
    jobs = [body for page in PAGES for body in blocks(page, "yaml") if body.startswith("name:")]
    # Those that name files of the user's own are run by the tests of their pages.
    jobs = [body for body in jobs if not re.search(r"(?m)^(plugins|template: \S+\.\w+)", body)]
    monkeypatch.setenv("NOTES_FOLDER", str(tmp_path))
    for body in jobs:
        (tmp_path / "job.yaml").write_text(body)
        assert body.startswith(f"name: {load_job(tmp_path / 'job.yaml').name}")
    assert len(jobs) > 10


def test_the_first_steps_tell_two_days_of_news(api, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (commands,) = blocks(ROOT / "docs/getting-started.md", "sh")
    finished = [cli(*shlex.split(line)[1:]) for line in commands.splitlines()]
    assert [each.code for each in finished] == [0] * len(finished)
    assert "Update: " in finished[-2].out and "delivered" in finished[-1].out


def names_from(page):
    """What the page's first program defines."""
    names = {"__name__": "example"}
    exec(blocks(ROOT / "docs" / page, "python")[0], names)
    return names


def test_the_brief_is_called_from_python(api, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("init")
    assert names_from("python.md")["result"].status == "delivered"


def test_the_memory_is_used_from_python(api, newsroom, run, capsys):
    run(newsroom.job("open-models"))
    (document,) = names_from("memory.md")["documents"]
    assert "commercial use" in document.page_content
    assert "https://example.org/aurora" in capsys.readouterr().out


def test_the_jobs_model_is_asked_from_a_flow(api, newsroom, web, monkeypatch):
    from prefect import flow

    from prefect_digest import open_run

    StandInModel(web, monkeypatch).answers = [{"is_good_news": True}]

    @flow
    def own():
        with open_run(newsroom.job(model="openai:stand-in")) as run:
            return names_from("models.md")["mood_of"](run, "The bridge has reopened.")

    assert own().is_good_news
