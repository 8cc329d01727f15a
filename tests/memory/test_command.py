import json

import pytest
from click.testing import CliRunner

from prefect_digest.cli.memory import memory
from prefect_digest.errors import DigestError, NotFound
from tests.support.desk import article

QUAKE = article("Chile earthquake kills 12", "An earthquake in northern Chile has killed 12 people.")


@pytest.fixture
def command(desk, tmp_path):
    """Runs `memory NAME JOB ...` on a job that has told one story, and returns what it prints."""
    job = tmp_path / "news.yaml"
    job.write_text("name: news\nsources: [https://example.org/feed.xml]\n")
    desk.run([QUAKE])

    def run(name, *arguments):
        result = CliRunner().invoke(memory, [name, str(job), *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def test_search_answers_with_dates_and_links(command):
    answer = command("search", "what", "about", "the", "earthquake")
    assert answer.startswith("2027-03-02  Chile earthquake kills 12\n")
    assert QUAKE.url in answer
    assert [each["source"] for each in json.loads(command("search", "earthquake", "--json"))] == [QUAKE.url]
    assert command("search", "lentil soup") == "news remembers nothing about that.\n"


def test_one_command_forgets_a_jobs_memory(command, desk):
    command("rebuild")
    command("forget")
    assert json.loads(command("stats", "--json"))["items_seen"] == 0
    assert not list(desk.ledger.folder.glob("index/*"))
    assert [story.kind for story in desk.run([QUAKE])] == ["new"]


def test_export_forget_and_import_put_it_all_back(command, desk, tmp_path):
    command("export", tmp_path / "saved.jsonl")
    command("forget", "--yes")
    command("import", tmp_path / "saved.jsonl")
    assert command("export") == (tmp_path / "saved.jsonl").read_text()
    assert "1 told" in command("stats")
    assert desk.run([QUAKE]) == []


def test_a_story_and_its_update_count_as_one_story(command, desk):
    later = article("Chile earthquake kills 30", "An earthquake in northern Chile has killed 30 people.")
    assert [story.kind for story in desk.run([later])] == ["update"]
    assert json.loads(command("stats", "--json"))["stories"] == {"told": 1}


def test_feedback_takes_a_link_an_id_or_words(command, desk):
    for about in (QUAKE.url, desk.selection.stories[0].id, QUAKE.title):
        assert command("feedback", "less", about) == f'Stories like "{QUAKE.title}" will rank lower.\n'
    with pytest.raises(DigestError, match="no story with the link"):
        command("feedback", "more", "https://example.org/never-read")


def test_a_preference_is_stated_listed_and_withdrawn(command):
    command("prefer", "style", "short", "bullets")
    assert json.loads(command("prefer", "--json")) == {"style": "short bullets"}
    assert command("prefer", "style", "") == "No preferences are stated.\n"


def test_a_mistaken_export_overwrites_nothing(command, tmp_path):
    job, saved = tmp_path / "news.yaml", tmp_path / "saved.jsonl"
    command("export", saved)
    before = job.read_text(), saved.read_text()
    for arguments in ([job], [saved, "--reader", "nobody"]):
        assert CliRunner().invoke(memory, ["export", str(job), *map(str, arguments)]).exit_code
    assert (job.read_text(), saved.read_text()) == before


def test_an_import_says_what_retention_will_delete(command, tmp_path):
    (tmp_path / "old.jsonl").write_text('{"text": "The bridge opened.", "at": "2001-05-01"}')
    assert "deletes those older than 365 days" in command("import", tmp_path / "old.jsonl")


def test_an_unknown_job_is_refused(ledger):
    assert isinstance(CliRunner().invoke(memory, ["stats", "nowhere"]).exception, NotFound)
