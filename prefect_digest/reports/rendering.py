"""A report or a notice in every form that a channel may need. Nothing here reads the clock."""

import re
from typing import Any

from markdown_it.token import Token

from prefect_digest.records import Item, Line, Message, Report, Section, Span
from prefect_digest.reports import formats
from prefect_digest.reports.exhibits import mail_edition
from prefect_digest.reports.markup import escape_markdown, link, paragraphs, passage, without_login
from prefect_digest.reports.settings import ReportSettings
from prefect_digest.reports.templating import SECTION_MARK, fill
from prefect_digest.reports.view import outlet_name, variables
from prefect_digest.reports.wording import Wording
from prefect_digest.text import one_line

_MARK = re.compile(rf"{SECTION_MARK}(-?\d+)")


def render(job: ReportSettings, report: Report) -> Message:
    """The Markdown holds everything; mail and chat give what they have room for, and count the rest."""
    words = Wording(job.language)
    if report.action:
        record = mail = chat = fill("action", variables(job, report, "approval"))
    else:
        layout = "report" if report.exhibits and not (job.template or job.review) else job.layout
        record = _filled(layout, variables(job, report, "file"), words)
        mail = _filled(layout, variables(job, report, mail_edition(report.exhibits)), words)
        chat = _filled(layout, variables(job, report, "chat"), words) if report.exhibits else mail
    tokens = formats.parse(_unmarked(mail))
    title = f"{one_line(job.heading)} · {words.day(report.created.astimezone(job.zone), year=True)}"
    if has_heading := bool(tokens and tokens[0].tag == "h1" and tokens[1].content):
        title = "".join(span.text for span in formats.to_lines(tokens[:3], words)[0].spans)
    if report.alert:  # Whatever the template says, an alert and its end must not look alike in an inbox.
        label = words.say(f"alert_{report.alert}") + words.say("colon")
        title = label + title.removeprefix(label)
    sections = _sections(mail, words, has_heading)
    message = _message(title, _unmarked(record), tokens, sections, job.language)
    for_chat = sections if chat is mail else _sections(chat, words, has_heading)
    return message.model_copy(update={"sections": for_chat, "data": _data(job, report)})


def _filled(layout: str, names: dict[str, Any], words: Wording) -> str:
    """Old data must not pass for new, even in a template that does not mention it."""
    marked = fill(layout, names).lstrip("\n")
    if names["stale"] in marked:
        return marked
    heading = marked.partition("\n")[0] if marked.startswith("# ") else ""
    label = (words.say("stale_label") + words.say("colon")).strip()
    return f"{heading}\n\n> **⚠ {label}** {names['stale']}\n\n{marked.removeprefix(heading)}"


def _data(job: ReportSettings, report: Report) -> dict[str, Any]:
    data = {
        "report_id": report.id,
        "job": job.name,
        "stories": _public([story.to_json() for story in report.stories]),
        "failures": [failure.model_dump() for failure in (*report.failures, *report.model_failures)],
    }
    # A chart is in the Markdown already.
    exhibits = [exhibit.model_dump(mode="json", exclude={"image"}) for exhibit in report.exhibits]
    further = {"exhibits": exhibits, "alert": report.alert, "outcome": report.outcome}
    return data | {key: value for key, value in further.items() if value}


def _public(data: Any) -> Any:
    """A webhook gets the same addresses as a reader: no login, and of a local file only its name."""
    if isinstance(data, list):
        return [_public(each) for each in data]
    if not isinstance(data, dict):
        return data
    return {
        key: without_login(value) or outlet_name(Item(url=value, title=""))
        if key == "url"
        else _public(value)
        for key, value in data.items()
    }


def notice(title: str, lines: list[Line], language: str = "en") -> Message:
    """A short message to a job's owner or approver."""
    markdown = f"# {escape_markdown(title)}\n"
    for previous, line in zip([None, *lines], lines, strict=False):
        in_list = previous is not None and previous.bullet and line.bullet
        markdown += "\n" * (not in_list) + "- " * line.bullet + "".join(map(_span, line.spans)).strip() + "\n"
    tokens = formats.parse(markdown)
    body = formats.to_lines(tokens[3:], Wording(language))
    return _message(one_line(title), markdown, tokens, [Section(lines=body)] if body else [], language)


def letter(job: ReportSettings, title: str, text: str) -> Message:
    """A plain text for a job's readers, with its line breaks."""
    markdown = f"# {escape_markdown(title)}\n\n{passage(text)}\n"
    sections = [
        Section(lines=[Line(spans=[Span(text=one_line(line))]) for line in lines])
        for lines in paragraphs(text)
    ]
    message = _message(one_line(title), markdown, formats.parse(markdown), sections, job.language)
    exact = {"text": f"{message.title}\n\n{text}\n", "data": {"job": job.name, "text": text}}
    return message.model_copy(update=exact)


def _span(span: Span) -> str:
    markdown = link(span.text, span.url)
    if span.strong and markdown:
        # After punctuation, the closing stars count only before a space.
        markdown = f"**{markdown}**" + " " * (not markdown[-1].isalnum() and not span.text[-1].isspace())
    return " " * span.text[:1].isspace() + markdown + " " * (bool(markdown) and span.text[-1:].isspace())


def _message(title: str, markdown: str, body: list[Token], sections: list[Section], language: str) -> Message:
    return Message(
        title=title,
        markdown=markdown,
        text=formats.to_text(title, (section.lines for section in sections)),
        html=formats.to_page(title, formats.to_fragment(body), language),
        sections=sections,
        omitted=Wording(language).say("omitted", count="{count}"),
    )


def _unmarked(marked: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", _MARK.sub("", marked)).strip() + "\n"


def _sections(marked: str, words: Wording, has_heading: bool) -> list[Section]:
    """Split where the template says so, or else before each heading. The title is no part of them."""
    if SECTION_MARK not in marked:
        marked = re.sub(r"(?m)^(?=#{2,3} )", f"{SECTION_MARK}0", marked)
    pieces = ["0", *_MARK.split(marked)]
    sections = []
    for stories, markdown in zip(pieces[::2], pieces[1::2], strict=True):
        lines = formats.to_lines(formats.parse(markdown), words)
        if lines and has_heading:
            lines, has_heading = lines[1:], False
        if lines:
            sections.append(Section(lines=lines, stories=int(stories)))
    return sections
