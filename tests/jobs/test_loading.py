import json
from datetime import timedelta

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prefect_digest.errors import JobError
from prefect_digest.jobs.fields import format_duration, parse_duration
from prefect_digest.jobs.json_schema import job_schema
from prefect_digest.jobs.loading import job_files, load_job
from prefect_digest.jobs.yaml_file import read_mapping

CLEAN = """\
name: 每日 news
language: en
timezone: Europe/Berlin
lookback: 2h
max_stories: 5
schedule: {cron: "30 8 * * *"}
sources:
  - {type: feed, url: "http://127.0.0.1:9/feed.xml"}
"""


@pytest.fixture
def load(tmp_path):
    def load_text(text, encoding="utf-8"):
        (tmp_path / "job.yaml").write_bytes(text.encode(encoding))
        return load_job(tmp_path / "job.yaml")

    return load_text


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("name", "\ufeffname"),
        ("name", "---\n# my job\n\nname"),
        ("\n", "\r\n"),
        ("\n", "  \n\n"),
        ("2h", "2 hours"),
        ("2h", "1H 60min"),
        ("2h", "2小时"),
        ("max_stories: 5", "Max-Stories: '05'"),
        ("language: en", "language: English\ntopic:"),
        ("Europe/Berlin", "europe/berlin"),
        ("type: feed", "Type: Feed"),
        ('{type: feed, url: "http://127.0.0.1:9/feed.xml"}', "http://127.0.0.1:9/feed.xml"),
        ('\n  - {type: feed, url: "http://127.0.0.1:9/feed.xml"}', " http://127.0.0.1:9/feed.xml"),
    ],
)
def test_a_file_as_people_type_it_is_the_clean_job(load, clean, typed):
    assert load(CLEAN.replace(clean, typed)).model_dump() == load(CLEAN).model_dump()


def test_utf16_is_read_and_another_encoding_is_named(load):
    assert load(CLEAN, "utf-16") == load(CLEAN)
    with pytest.raises(JobError, match="save it as UTF-8"):
        load(CLEAN, "gbk")


def test_yaml_does_not_retype_what_was_typed(load):
    job = load("name: 2027\nlanguage: no\ntopic: 8:30\ninclude: [3.10, 007, on, 2027-01-02, 1e3]")
    assert (job.name, job.language, job.topic) == ("2027", "no", "8:30")
    assert job.include == ["3.10", "007", "on", "2027-01-02", "1e3"]


@pytest.mark.parametrize(
    ("addition", "named"),
    [
        ("max_storys: 3", "unknown key 'max_storys'; did you mean 'max_stories'?"),
        ("deliver: [{type: webhok, url: x}]", "deliver[1]: unknown type 'webhok'; did you mean 'webhook'?"),
        ("deliver: [{type: webhook}]", "deliver[1].url: this key is required"),
        (
            "deliver: [{type: webhook, url: ${HOOK}}]",
            'line 3: inside braces or brackets, put "${NAME}" in quotes',
        ),
        ("lookback: 3", "lookback: '3' is not a duration"),
        ("lookback: 3M", "minutes or months"),
        ("max_stories: many", "max_stories: should be a valid integer"),
        ("timezone: Berlin", "Europe/Berlin"),
        ("approval: no", "approval: 'no' is none of always, never"),
        ("approval: {min_confidence: 90}", "approval.min_confidence: should be less than or equal to 1"),
        ("schedule: {cron: 8:30}", "'30 8 * * *'"),
        ("schedule: {cron: 61 8 * * *}", "schedule.cron"),
        ("schedule: {at: 8:30}", "schedule.at: '8:30' is not a date and time"),
        ("schedule: {at: 01/02/2027 09:00}", "schedule.at"),
        ("schedule: {at: 2027-03-01 09:00 CST}", "schedule.at"),
        ("schedule: {every: 2h, cron: 0 8 * * *}", "exactly one"),
        ("schedule: daily", "{every: 2h}"),
        ("after: job", "cannot follow itself"),
        ("topic: again", "line 3: found duplicate key"),
        ("deliver:\n\t- x", "line 4: indent with spaces"),
        ("title:\xa0x\nlanguage: en", "no-break"),
        ("```", "remove the ``` lines"),
        ("plugins: [absent.py]", "plugins: absent.py"),
        ("kind: breif", "kind: unknown kind 'breif'; did you mean 'brief'"),
        ("title: &a [*a]", "nested"),
        ("title: &Xy7q", "line 3: put a value that starts with '&' in quotes"),
        ("title: " + "[" * 5000, "nested"),
        ("title: !!python/object/apply:os.getcwd []", "line 3"),
        ("# " + "x" * 1_000_000, "at most"),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_file_exits_2_naming_the_file_key_and_cause(tmp_path, cli, addition, named):
    file = tmp_path / "job.yaml"
    file.write_text(f"name: job\ntopic: bridges\n{addition}\n")

    finished = cli("run", file, "--json")

    assert (finished.code, finished.json["status"]) == (2, "failed")
    assert str(file) in finished.err and named in finished.err


def test_nothing_is_fetched_for_a_wrong_file(newsroom, cli, web):
    assert cli("preview", newsroom.job(lookbak="1d")).code == 2
    assert cli("preview", newsroom.job(), "--as-of", "yesterday").code == 2
    assert cli("preview", newsroom.folder / "absent.yaml").code == 2
    assert not web.requests


@pytest.mark.parametrize(
    "written",
    [
        "url: 'htp:/hooks/s3cr3t'",
        "http://localhost/hooks/s3cr3t",
        "secret: *s3cr3t ",
        "secret: !s3cr3t ",
        "secret: !s3cr3t!x ",
    ],
)
def test_a_wrong_secret_is_not_echoed(load, written):
    with pytest.raises(JobError) as error:
        load("name: job\ntopic: x\ndeliver: [{type: webhook, " + written + "}]")
    assert "s3cr3t" not in str(error.value)


@given(st.timedeltas(timedelta(seconds=1), timedelta(days=3000)))
def test_a_duration_reads_back_as_it_was_written(duration):
    duration -= timedelta(microseconds=duration.microseconds)
    assert parse_duration(format_duration(duration)) == duration


scalars = (
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "feed", "2h", "never", "a/b", "${X}"])
)
keys = st.sampled_from(["type", "url", "cron", "at", "min_confidence", "name"])
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=2)
)


@given(
    st.dictionaries(
        st.sampled_from(sorted(job_schema()["$defs"]["Brief"]["properties"])), values, min_size=1, max_size=3
    )
)
def test_any_values_give_a_job_or_a_job_error(written):
    try:
        assert load_job(**{"name": "job", "topic": "x"} | written).name
    except JobError as error:
        assert str(error)


def test_the_published_schema_is_current_and_accepts_the_ready_jobs(pytestconfig, load, tmp_path):
    schema = json.loads((pytestconfig.rootpath / "docs/job.schema.json").read_text())
    for name in ("Brief", "Pipeline", "Step", "Agent"):
        assert set(schema["$defs"][name]["properties"]) == set(job_schema()["$defs"][name]["properties"])
    jsonschema.validate({"name": "a", "goal": "b", "tools": ["now", {"tool": "sql"}]}, schema)
    assert set(schema["$defs"]) <= set(job_schema()["$defs"])
    load(
        CLEAN
        + "deliver: {type: mail, host: localhost, from: a@example.org, to: b@example.org}\napproval: never"
    )
    for file in [*job_files(pytestconfig.rootpath), tmp_path / "job.yaml"]:
        jsonschema.validate(read_mapping(file), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"name": "job", "sources": [{"type": "feed", "ulr": "x"}]}, schema)
