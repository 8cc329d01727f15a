import gzip
import os
import tempfile
from datetime import timedelta
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from prefect_digest.errors import DigestError
from prefect_digest.secrets import conceal
from prefect_digest.tools.errors import TimedOut
from prefect_digest.tools.logs.matching import level_of
from prefect_digest.tools.output import Output
from tests.support.tools import Bench


class Logs:
    """app.log as its writer and logrotate treat it, and a job that scans it."""

    def __init__(self, folder):
        self.bench, self.live = Bench(folder), folder / "app.log"
        self.last, self._clock = None, count(1_800_000_000)
        self.live.touch()

    def write(self, text):
        with self.live.open("ab") as file:
            file.write(text.encode() if isinstance(text, str) else text)
        os.utime(self.live, (0, next(self._clock)))

    def rotate(self, how="rename"):
        for older in sorted(
            self.live.parent.glob("app.log.*"), key=lambda path: -int(path.name.split(".")[2])
        ):
            parts = older.name.split(".")
            older.rename(older.with_name(".".join([*parts[:2], str(int(parts[2]) + 1), *parts[3:]])))
        first, content = (
            self.live.with_name("app.log.1.gz" if how == "compress" else "app.log.1"),
            self.live.read_bytes(),
        )
        if how == "rename":
            self.live.rename(first)
        else:
            first.write_bytes(gzip.compress(content) if how == "compress" else content)
        os.utime(first, (0, next(self._clock)))
        self.live.write_bytes(b"")

    def scan(self, **arguments):
        output = self.bench.run("scan_log", {"path": "app.log"} | arguments, previous=self.last)
        self.last = Output.model_validate_json(output.model_dump_json())
        return [row["line"] for row in self.bench.rows(output.table)]


@pytest.fixture
def logs(tmp_path):
    return Logs(tmp_path)


def test_only_lines_since_the_last_successful_run(logs):
    logs.write("ERROR one\nINFO fine\nFATAL two\n")
    assert logs.scan() == ["ERROR one", "FATAL two"]
    assert logs.last.values == {"matches": 2, "lines": 3, "errors": 2, "warnings": 0}
    assert logs.scan() == []
    succeeded = logs.last
    logs.write("ERROR three\n")
    assert logs.scan() == ["ERROR three"]
    logs.last = succeeded
    assert logs.scan() == ["ERROR three"]


def test_a_half_written_line_waits_for_its_end(logs):
    logs.write("ERROR 磁盘".encode()[:-1])
    assert logs.scan() == []
    logs.write("盘 full\n".encode()[2:])
    assert logs.scan() == ["ERROR 磁盘 full"]


@pytest.mark.parametrize("how", ["rename", "copy", "compress"])
def test_rotation_loses_and_repeats_nothing(logs, how):
    logs.write("ERROR before the job\n")
    logs.rotate(how)
    logs.write("ERROR 1\n")
    assert logs.scan() == ["ERROR 1"]
    for text in ("ERROR 2\n", "ERROR 3, cut off"):
        logs.write(text)
        logs.rotate(how)
    logs.write("ERROR 4, and longer than the first\n")
    assert logs.scan() == ["ERROR 2", "ERROR 3, cut off", "ERROR 4, and longer than the first"]
    logs.rotate(how)
    assert logs.scan() == []


@pytest.mark.parametrize("how", ["rename", "copy", "compress"])
def test_a_new_log_that_says_the_same_as_the_old_is_new(logs, how):
    for _ in range(3):
        logs.write("ERROR disk full\n")
        assert logs.scan() == ["ERROR disk full"]
        logs.rotate(how)


def test_a_truncated_log_is_read_from_its_start_even_if_it_has_grown_past_the_cursor(logs):
    logs.write("ERROR old\n")
    logs.scan()
    logs.live.write_text("ERROR new and longer\n")
    assert logs.scan() == ["ERROR new and longer"] and "emptied or replaced" in logs.last.summary


def test_a_log_that_is_replaced_by_a_longer_copy_is_read_on(logs):
    logs.write("ERROR 1\n")
    logs.scan()
    logs.live.with_name("copy").write_text("ERROR 1\nERROR 2\n")
    logs.live.with_name("copy").replace(logs.live)
    assert logs.scan() == ["ERROR 2"]


def test_a_pattern_of_paths_follows_each_log_even_while_one_is_rotated_away(logs):
    logs.write("ERROR 1\n")
    logs.live.with_name("app-2.log").write_text("ERROR 1\n")
    assert logs.scan(path="*.log") == ["ERROR 1", "ERROR 1"]
    logs.write("ERROR 2\n")
    logs.live.rename(logs.live.with_name("app.log-20270301"))
    assert (logs.scan(path="*.log"), logs.scan(path="*.log")) == (["ERROR 2"], [])
    logs.write("ERROR 3\n")
    assert logs.scan(path="*.log") == ["ERROR 3"]


@settings(max_examples=20)
@given(st.lists(st.sampled_from(["write", "write", "scan", "rename", "copy", "compress"]), max_size=12))
def test_each_line_is_given_once_whatever_happens_between_runs(events):
    with tempfile.TemporaryDirectory() as folder:
        logs, written = Logs(Path(folder)), []
        seen = logs.scan()
        for event in [*events, "scan"]:
            if event == "write":
                written.append(f"ERROR {len(written)}")
                logs.write(f"{written[-1]}\n")
            elif event == "scan":
                seen += logs.scan()
            else:
                logs.rotate(event)
        assert seen == written


def test_the_first_run_may_start_at_the_end(logs):
    logs.write("ERROR old\nERROR ha")
    assert logs.scan(start="end") == []
    logs.write("lf\n")
    assert logs.scan(start="end") == ["ERROR half"]


@pytest.mark.parametrize(
    ("line", "level"),
    [
        ("2027-03-01 09:00:00,123 - app - ERROR - failed", "error"),
        ("ERROR:root:failed", "error"),
        ("INFO retrying after ERROR 5", "info"),
        ('{"msg": "no ERROR here", "level": "info"}', "info"),
        ("time=09:00 level=warn msg=slow", "warning"),
        ("2027/03/01 09:00:00 [crit] 7#0: open() failed", "critical"),
        ("[Mon Mar 01 2027] [core:error] [pid 7] denied", "error"),
        ("Mar  1 09:00:00 web sshd[7]: error: no key", "error"),
        ("2027-03-01T09:00:00Z error connecting", "error"),
        ("panic: runtime error", "critical"),
        ("finished with no error", None),
        ("GET /ERROR/page 200", None),
    ],
)
def test_levels_as_loggers_write_them(line, level):
    assert level_of(line) == level


def test_patterns_levels_and_ignore(logs):
    logs.write(
        b"\xef\xbb\xbfGET /a 500\r\nGET /health 500\nGET /5000 200\n"
        b"\x1b[33mWARN\x1b[0m slow\nGET /\xff 502\nINFO x\n"
    )
    found = logs.scan(patterns=[r"^GET .* 5\d\d$"], levels="WARN", ignore="/health")
    assert found == ["GET /a 500", "WARN slow", "GET /\ufffd 502"]


def test_no_pattern_or_line_blows_up_the_time(logs):
    logs.write("a" * 3_000_000 + "!\nERROR " + "b" * 5000 + "\n")
    found = logs.scan(patterns=["^(a+)+b$", "(a|aa)*c"], levels="error")
    assert [len(line) for line in found] == [2001]
    with pytest.raises(TimedOut):
        logs.bench.run("scan_log", {"path": "app.log"}, timeout=timedelta(microseconds=1))


def test_a_secret_in_a_line_is_hidden(logs):
    conceal("stand-in-token")
    logs.write("ERROR refused stand-in-token\n")
    assert logs.scan() == ["ERROR refused **********"]


def test_what_cannot_be_scanned_is_never_a_quiet_day(logs):
    for arguments, complaint in [
        ({"path": "ap.log"}, "no log at ap.log"),
        ({"path": "*.txt"}, "no log at"),
        ({"path": "."}, "is a folder"),
        ({"patterns": "a(?=b)"}, "not an RE2 pattern"),
        ({"levels": "eror"}, "did you mean 'error'"),
    ]:
        with pytest.raises((DigestError, ValidationError), match=complaint):
            logs.scan(**arguments)
    logs.write("ERROR x\n".encode("utf-16"))
    with pytest.raises(DigestError, match="UTF-16"):
        logs.scan()
