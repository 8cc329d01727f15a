"""A job's folder of reports, with an index page and an Atom feed of the delivered ones."""

import re
from base64 import b64decode
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import NAMESPACE_URL, uuid5

from pydantic import AwareDatetime

from prefect_digest import storage
from prefect_digest.records import Message, Record, Report
from prefect_digest.reports import formats
from prefect_digest.reports.headlines import headline
from prefect_digest.reports.markup import CHART
from prefect_digest.reports.settings import ReportSettings
from prefect_digest.reports.templating import environment
from prefect_digest.reports.view import file_stem
from prefect_digest.reports.wording import Wording
from prefect_digest.text import one_line, shorten

if TYPE_CHECKING:
    from prefect_digest.ledger import Ledger

_FEED_ENTRIES = 20
_PAGE_ENTRIES = 25
_FRONT = ".index.json"


class _Entry(Record):
    id: str
    stem: str
    title: str
    created: AwareDatetime
    stories: int
    headlines: list[str]


class _Front(Record):
    """What `index.html` lists. Earlier reports are on numbered pages, which are written once."""

    feed_id: str
    pages: int = 0
    entries: list[_Entry]


def save(job: ReportSettings, ledger: "Ledger", report: Report, message: Message) -> Path:
    """Write the report's dated Markdown file, over any earlier version of the same report.

    Charts go beside it as files, since some Markdown viewers show no `data:` image.
    """
    stem, numbers = file_stem(job, report), count(1)

    def beside(image: re.Match[str]) -> str:
        name = f"{stem}-{next(numbers)}.png"
        storage.put(ledger, f"reports/{job.name}/{name}", b64decode(image["png"] + "=="))
        return f"![{image['words']}]({name})"

    return _write(job, ledger, f"{stem}.md", CHART.sub(beside, message.markdown))


def publish(job: ReportSettings, ledger: "Ledger", report: Report, message: Message) -> Path:
    """Save a delivered report and add it to the index and feed. Doing so twice changes nothing."""
    path = save(job, ledger, report, message)
    fragment = formats.to_fragment(formats.parse(message.markdown))
    page = formats.to_page(message.title, fragment, job.language, "feed.xml")
    _write(job, ledger, f"{path.stem}.html", page)
    entry = _Entry(
        id=uuid5(NAMESPACE_URL, f"prefect-digest:report:{report.id}").urn,
        stem=path.stem,
        title=message.title,
        created=report.created,
        stories=len(report.stories),
        headlines=[shorten(headline(title), 120) for title in report.headlines if title][:3],
    )
    with ledger.lock(f"archive {job.name}"):
        front = _front_with(job, ledger, entry)
        while len(front.entries) > 2 * _PAGE_ENTRIES:
            page_name = f"page-{front.pages + 1}.html"
            _write_page(job, ledger, page_name, front.entries[-_PAGE_ENTRIES:], front.pages)
            front = _Front(
                feed_id=front.feed_id, pages=front.pages + 1, entries=front.entries[:-_PAGE_ENTRIES]
            )
        _write(job, ledger, _FRONT, front.model_dump_json())
        _write_page(job, ledger, "index.html", front.entries, front.pages)
        _write_feed(job, ledger, front)
    return path


def _front_with(job: ReportSettings, ledger: "Ledger", entry: _Entry) -> _Front:
    folder = f"reports/{job.name}"
    if (file := storage.fetch(ledger, f"{folder}/{_FRONT}")).exists():
        front = _Front.model_validate_json(file.read_bytes())
    else:
        # Version 0.1.0 kept a file for each entry.
        names = storage.names(ledger, f"{folder}/.entries")
        entries = [_Entry.model_validate_json(storage.read(ledger, name)) for name in names]
        first = min([*entries, entry], key=lambda each: each.created)
        front = _Front(feed_id=uuid5(NAMESPACE_URL, f"prefect-digest:feed:{first.id}").urn, entries=entries)
    by_stem = {each.stem: each for each in [*front.entries, entry]}
    kept = [each for each in by_stem.values() if storage.exists(ledger, f"{folder}/{each.stem}.md")]
    kept.sort(key=lambda each: (each.created, each.stem), reverse=True)
    return front.model_copy(update={"entries": kept})


def _write_page(job: ReportSettings, ledger: "Ledger", name: str, entries: list[_Entry], before: int) -> None:
    page = (
        environment()
        .get_template("index.html.j2")
        .render(
            title=one_line(job.heading),
            language=job.language,
            entries=entries,
            earlier=f"page-{before}.html" if before else "",
            words=Wording(job.language),
            zone=job.zone,
            styles=formats.STYLES,
            feed="feed.xml",
        )
    )
    _write(job, ledger, name, page)


def _write_feed(job: ReportSettings, ledger: "Ledger", front: _Front) -> None:
    feed = (
        environment()
        .get_template("feed.xml.j2")
        .render(
            title=one_line(job.heading),
            language=job.language,
            id=front.feed_id,
            base=job.archive_url or "",
            entries=[
                (entry, _body(storage.fetch(ledger, f"reports/{job.name}/{entry.stem}.html")))
                for entry in front.entries[:_FEED_ENTRIES]
            ],
        )
    )
    _write(job, ledger, "feed.xml", feed)


def _body(page: Path) -> str:
    """What `formats.to_page` was given."""
    html = page.read_text("utf-8") if page.exists() else ""
    return html.partition("<div ")[2].partition(">")[2].rpartition("</div>")[0].strip()


def _write(job: ReportSettings, ledger: "Ledger", name: str, text: str) -> Path:
    return storage.put(ledger, f"reports/{job.name}/{name}", text.encode())
