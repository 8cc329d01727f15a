"""`fetch_json`: every page of an API's records, as one table."""

import json
import pickle
from collections.abc import AsyncIterator, Iterator
from datetime import date
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, Any, Self

from pydantic import Field, JsonValue, model_validator
from pydantic_core import to_json
from yarl import URL

from prefect_digest.jobs.fields import Text
from prefect_digest.records import Item
from prefect_digest.sources import links
from prefect_digest.sources.errors import SourceError, StatusError
from prefect_digest.sources.response import Response
from prefect_digest.sources.scrubbing import scrubbed
from prefect_digest.sources.service import explaining
from prefect_digest.sources.source import WebAddress
from prefect_digest.tools.context import Context
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.output import Output
from prefect_digest.tools.phrases import counted
from prefect_digest.tools.tool import tool
from prefect_digest.tools.web.paging import Pager, Paging, Request
from prefect_digest.tools.web.records import WHOLE, Flattener, envelope, guess_path, records_at, refuse_errors
from prefect_digest.tools.web.requesting import CREDENTIALS, Requesting, in_time, session_for

if TYPE_CHECKING:
    from prefect_digest.sources.client import Client

_REMEDIES = {401: "check `auth`", 403: "check `auth` and what it may read", 404: "check `url`"}
_ELSEWHERE = dict.fromkeys((401, 403), "it is at another host or port, where credentials are not sent")
_CITABLE_RECORDS = 200
_CITABLE_CHARACTERS = 20_000


class FetchJson(Requesting):
    url: WebAddress
    """The address of the first page."""
    params: dict[str, Any] = {}
    """Query parameters. A list repeats its name."""
    body: JsonValue = None
    """JSON to POST, for an API that is asked so. It may be sent again, so it must change nothing."""
    records: Text | None = None
    """Where the reply has its records, such as data.items, or . for all of it. Left out: its one list."""
    paging: Paging = Paging(type="auto")
    """How to get further pages. Left out: a Link header or a next URL is followed."""
    max_pages: int = Field(default=1000, ge=1, le=100_000)
    """More pages than this fail the step."""
    max_megabytes: int = Field(default=500, ge=1)
    """More than this in all pages together fails the step."""

    @model_validator(mode="after")
    def _can_be_sent(self) -> Self:
        if any(isinstance(value, dict) for value in self.params.values()):
            raise ValueError("each of 'params' is one value or a list; write a nested one as filter[status]")
        if self.body is None and any(
            (name or "").startswith("body.") for name in (self.paging.param, self.paging.size_param)
        ):
            raise ValueError("paging in the body needs a 'body'")
        return self

    @property
    def first_url(self) -> str:
        pairs = [
            (name, _in_query(each))
            for name, value in self.params.items()
            for each in (value if isinstance(value, list) else [value])
            if each is not None
        ]
        return str(URL(self.url).update_query(pairs))


def _in_query(value: Any) -> str:
    if isinstance(value, date):
        return value.isoformat()
    return str(value).lower() if isinstance(value, bool) else str(value)


@tool(
    risk="read",
    stops_itself=True,
    retries=2,
    reserved=(*CREDENTIALS, "body", "max_pages", "max_megabytes"),
    values=("pages",),
)
def fetch_json(context: Context, arguments: FetchJson) -> Output:
    """Fetch all pages of a JSON API's records, as a table."""
    from prefect_digest.tools.tables.store import save_rows

    reading, flattener = _Reading(context, arguments), Flattener()
    citable: list[str] = []

    async def read_into(spool: IO[bytes]) -> None:
        async for records in reading.pages():
            pickle.dump(list(map(flattener.row, records)), spool)
            if context.job.kind == "agent":
                citable.extend(to_json(each).decode() for each in records[: _CITABLE_RECORDS - len(citable)])

    with TemporaryFile(dir=context.path(context.new_file("")).parent) as spool:
        in_time(context, read_into(spool))
        table = save_rows(context, _rows_in(spool, flattener.columns))
    pages, text = reading.pager.pages, "\n".join(citable)
    is_whole = len(citable) == table.rows and len(text) <= _CITABLE_CHARACTERS  # Or else its rows are cited.
    guessed = f" of '{reading.path}'" if not arguments.records and reading.path != WHOLE else ""
    item = Item(url=arguments.first_url, title=links.label_of(links.shown(arguments.url)), text=text)
    return Output(
        summary=f"{counted(table.rows, 'row')}{guessed} from {counted(pages, 'page')}",
        table=table,
        values={"pages": pages},
        items=[scrubbed(item)] if text and is_whole else [],
    )


def _rows_in(spool: IO[bytes], columns: list[str]) -> Iterator[dict[str, Any]]:
    end = spool.tell()
    spool.seek(0)
    while spool.tell() < end:
        yield from ({name: row.get(name) for name in columns} for row in pickle.load(spool))


class _Reading:
    def __init__(self, context: Context, arguments: FetchJson) -> None:
        self._context, self._arguments = context, arguments
        self._access = arguments.access(context, "url", [arguments.url])
        self.pager, self.path = (
            Pager(arguments.paging, Request(arguments.first_url, arguments.body)),
            arguments.records,
        )

    async def pages(self) -> AsyncIterator[list[Any]]:
        arguments, pager, size = self._arguments, self.pager, 0
        seen: set[str] = set()
        request: Request | None = pager.first()
        async with session_for(self._context) as session:
            while request and (response := await self._fetch(session.client, request)):
                reply = _parsed(response)
                if not (self.path == WHOLE and arguments.records):
                    refuse_errors(reply)
                self.path = self.path or guess_path(reply)
                records = records_at(reply, self.path)
                if records and (mark := links.digest(records)) in seen:
                    if pager.counts and pager.may_be_over:  # Asked past its end, it gives the last page.
                        break
                    raise ToolError(
                        f"page {pager.pages + 1} repeats an earlier page; check `paging` and its `param`"
                    )
                if records:
                    seen.add(mark)
                    self._check_limits(size := size + len(response.body))
                # One record's own fields say nothing of pages.
                is_one_record = self.path == WHOLE and arguments.paging.type == "auto"
                request = pager.after(
                    response, {} if is_one_record else envelope(reply, self.path), len(records)
                )
                if request and not pager.counts:
                    self._check_limits(size)
                yield records
        pager.check_whole()

    def _check_limits(self, size: int) -> None:
        arguments = self._arguments
        if self.pager.pages >= arguments.max_pages:
            raise ToolError(f"it has more than {counted(arguments.max_pages, 'page')}; raise `max_pages`")
        if size > arguments.max_megabytes * 2**20:
            raise ToolError(f"it has more than {arguments.max_megabytes:,} MB; raise `max_megabytes`")

    async def _fetch(self, client: "Client", request: Request) -> Response | None:
        """None if it is past the last page."""
        pager, access = self.pager, self._access
        has_accept = "accept" in map(str.lower, access.headers)
        options: dict[str, Any] = {"headers": {} if has_accept else {"Accept": "application/json"}}
        if request.body is not None:
            options |= {"method": "POST", "json": request.body, "permit": self._is_for_body}
        is_elsewhere = bool(pager.pages) and links.origin_of(request.url) not in access.origins
        try:
            with explaining(_ELSEWHERE if is_elsewhere else {} if pager.pages else _REMEDIES):
                try:
                    return await client.fetch(request.url, access, **options)
                except StatusError as error:
                    if error.status == 404 and pager.counts and pager.may_be_over:
                        return None
                    raise
        except SourceError as error:
            error.args = (f"page {pager.pages + 1}: {error}",) if pager.pages else error.args
            raise

    async def _is_for_body(self, url: str) -> None:
        if links.origin_of(url) not in self._access.origins:
            raise ToolError(
                f"`body` is sent only to the job's own address or `site`, not {links.host_of(url)}"
            )


def _parsed(response: Response) -> Any:
    if response.status == 204:
        return []
    try:
        reply = response.json()
    except SourceError:
        raise ToolError(f"the reply is {response.media_type or 'text'} that is not valid JSON") from None
    if b"\\ud" not in response.body.lower():
        return reply
    # A service that shortens text may cut an emoji in half, and half of one cannot be stored.
    return json.loads(json.dumps(reply, ensure_ascii=False).encode(errors="replace"))
