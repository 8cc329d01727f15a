"""The text of whatever was fetched: a page, a PDF, a Word file, Markdown or plain text."""

import io
import re
import zipfile
from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from prefect_digest.sources import limits
from prefect_digest.sources.errors import SourceError
from prefect_digest.sources.parsing import text
from prefect_digest.sources.parsing.pages import Article, parse_page
from prefect_digest.sources.response import Response

_MARKDOWN_SUFFIXES = {".md", ".markdown"}
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(.{0,5000}?)\n---[ \t]*\n", re.S)
_HTML = re.compile(r"<(!doctype html|html|head|body|article|div|p)[\s>]", re.I)
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff，、]")
_SHORTEST_WRAPPED_LINE = 40


def parse_document(response: Response) -> Article:
    path = PurePosixPath(unquote(urlsplit(response.url).path))
    suffix, media_type = path.suffix.lower(), response.media_type
    if response.is_document:
        article = _pdf(response.body) if response.is_pdf else _word(response.body)
    elif "\x00\x00" in (written := response.text)[:1024] or media_type.startswith(
        ("image/", "audio/", "video/")
    ):
        raise SourceError("it is not a page or a document that can be read")
    elif media_type == "text/markdown" or (suffix in _MARKDOWN_SUFFIXES and "html" not in media_type):
        article = _markdown(written)
    elif "html" in media_type or suffix in (".html", ".htm") or (suffix != ".txt" and _HTML.search(written)):
        article = parse_page(written, response.url)
    elif suffix in (".pdf", ".docx"):
        raise SourceError(f"it is not a valid {suffix} file")
    else:
        article = Article("", _unwrapped(written))
    if not article.text:
        raise SourceError("it has no text")
    title = article.title or text.opening(article.text)
    return replace(article, title=title, text=article.text[: limits.TEXT_CHARACTERS])


def warm_up() -> None:
    """The extractor imports and compiles much of itself on first use."""
    page = b"<html><title>Ready</title><body><article><p>The parser is ready for pages.</p></article></html>"
    parse_document(Response("http://localhost/", page, headers={"content-type": "text/html"}))


def _unwrapped(written: str) -> str:
    """Join the lines that were broken only to fit a page."""
    lines = [text.one_line(line) for line in written.splitlines()]
    widths = sorted(text.width(line) for line in lines if line)
    full = max(_SHORTEST_WRAPPED_LINE, widths[len(widths) * 9 // 10] * 0.75) if widths else 0
    pieces = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        goes_on = following[:1].islower() or text.width(line) >= full
        if not goes_on or re.search(r"[.!?:。！？]\W?$", line) or re.match(r"[-*•] |\d+[.)] |$", following):
            pieces.append(f"{line}\n")
        else:
            pieces.append(line if _UNSPACED.match(line[-1:]) else f"{line} ")
    return text.paragraphs("".join(pieces))


def _markdown(written: str) -> Article:
    written = "\n".join(written.splitlines())
    front = _FRONT_MATTER.match(written)
    title = re.search(r"^title:(.+)", front[1], re.M) if front else None
    body = text.from_markdown(written[front.end() :] if front else written)
    return Article(text.one_line(title[1]).strip("\"'") if title else "", body)


def _pdf(body: bytes) -> Article:
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(body) as document:
            if len(document) > limits.DOCUMENT_PAGES:
                raise SourceError(f"more than the limit of {limits.DOCUMENT_PAGES:,} pages")
            title = text.one_line(document.get_metadata_value("Title"))
            pages = [page.get_textpage().get_text_bounded() for page in document]
    except pypdfium2.PdfiumError:
        raise SourceError("the PDF is damaged or needs a password") from None
    # Many tools put a file's name where the title belongs.
    is_file_name = re.search(r"\.\w{3,4}$|^untitled|^about:", title, re.I)
    return Article("" if is_file_name else title, _unwrapped("\n".join(pages)))


def _word(body: bytes) -> Article:
    from lxml import etree

    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive, archive.open("word/document.xml") as part:
            markup = part.read(limits.BODY_BYTES + 1)
    except (zipfile.BadZipFile, KeyError):
        raise SourceError("it is not a valid Word file") from None
    if len(markup) > limits.BODY_BYTES:
        raise SourceError(f"{limits.TOO_LARGE} once decompressed")
    root = etree.fromstring(markup, etree.XMLParser(resolve_entities=False))
    runs = (
        node.text or "" if node.tag.endswith("}t") else "\n" if node.tag.endswith("}p") else " "
        for node in root.iter("{*}p", "{*}t", "{*}tab", "{*}br")
    )
    return Article("", text.paragraphs("".join(runs)))
