"""Each job in docs/agents.md, run with a scripted model."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.agents import DEGRADED, answer, play
from tests.support.openai_server import call, finish

DOCS = (Path(__file__).parents[2] / "docs" / "agents.md").read_text("utf-8")
EXAMPLES = {text.split()[1]: text for text in re.findall(r"```yaml\n(.*?)```", DOCS, re.S)}


@pytest.fixture
def example(project, monkeypatch):
    def write(name, *answers, **environment):
        for variable, value in environment.items():
            monkeypatch.setenv(variable, str(value))
        project.model.answers = list(answers)
        file = project.folder / "example.yaml"
        file.write_text(EXAMPLES[name].replace("https://status.example.org/", project.status))
        return file

    return write


def test_every_example_has_a_test():
    assert all(f"test_{name.replace('-', '_')}" in globals() for name in EXAMPLES)


def test_status_watch(project, example):
    answers = [call("fetch_page", url=project.status), call("send_message", text=DEGRADED), finish()]
    file = example("status-watch", *answers, TEAM_HOOK=project.hook)
    assert answer(file, play(file))["outcome"] == "success"
    assert DEGRADED in project.model.results[0] and len(project.sent) == 1


def test_ticket_sweep(project, example):
    path = project.folder / "tickets.db"
    close = call("update_rows", table="tickets", where={"id": 1}, values={"open": 0})
    answers = [call("status"), call("read_rows", table="tickets"), close, finish("success", DEGRADED)]
    file = example("ticket-sweep", *answers, TICKETS_DB=f"sqlite:///{path}", STATUS_URL=project.status)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "create table tickets (id integer primary key, open int); insert into tickets values (1, 1)"
        )
        result = answer(file, play(file))
        assert database.execute("select open from tickets").fetchall() == [(0,)]
    assert result["outcome"] == "success" and project.status not in str(project.model.requests)


def test_note_reader(project, example):
    note = "The boiler must be serviced before Friday."
    (project.folder / "today.txt").write_text(note)
    answers = [call("read_file", file_path="today.txt"), finish("success", note)]
    result = play(example("note-reader", *answers, NOTES_FOLDER=project.folder))
    assert result["status"] == "delivered" and note in Path(result["report"]["path"]).read_text()


def test_export_watch(project, example):
    look = call("fetch_page", url=project.status)
    result = play(
        example("export-watch", look, call("wait", duration="1s"), look, finish("nothing_to_report"))
    )
    assert (result["status"], result["failures"], len(project.web.hits("/status"))) == ("nothing_new", [], 2)
