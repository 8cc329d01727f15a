"""Which page of an API comes next, and whether all of them have come. Nothing here makes a request."""

import re
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, NonNegativeInt, PositiveInt, model_validator
from yarl import URL

from prefect_digest.jobs.fields import Text, folded
from prefect_digest.jobs.spec import Spec
from prefect_digest.sources import links
from prefect_digest.sources.response import Response
from prefect_digest.tools.errors import ToolError
from prefect_digest.tools.web.records import MISSING, value_at

_PLACES = ("", "meta.", "pagination.", "paging.", "links.", "meta.pagination.", "response_metadata.", "data.")
_NEXT_URL = (
    "next",
    "next_url",
    "nextUrl",
    "next_page",
    "next_page_url",
    "nextLink",
    "@odata.nextLink",
    "_links.next",
)
_NEXT_CURSOR = ("next_cursor", "nextCursor", "next_page_token", "nextPageToken", "next_token", "nextToken")
_END_CURSOR = ("pageInfo.endCursor",)
_HAS_MORE = ("has_more", "hasMore", "has_next", "hasNext", "has_next_page", "pageInfo.hasNextPage")
_TOTAL = ("total_count", "totalCount", "total_results", "totalResults", "total_items", "totalItems")
_PAGES = ("total_pages", "totalPages", "last_page", "page_count", "pageCount")
_OF_A_PAGE = ("page", "per_page", "page_size", "pageSize", "limit", "offset", "skip", "startAt", "next")
_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_IS_NEXT = re.compile(r""";\s*rel\s*=\s*(?:next\b(?!-)|["'](?:[^"']*\s)?next[\s"'])""", re.I)


class Paging(Spec):
    type: Annotated[
        Literal["auto", "none", "link", "next", "cursor", "page", "offset"], BeforeValidator(folded)
    ]
    """By a Link header, a next URL, a cursor, a page number or an offset. `none` takes one page."""
    path: Text | None = None
    """Where the reply has the next URL or cursor, such as meta.next_cursor."""
    param: Text | None = None
    """The query parameter for the cursor, page or offset, or body.NAME. Left out: the type's name."""
    start: NonNegativeInt | None = None
    """The first page or offset. Left out: page 1, or offset 0."""
    size: PositiveInt | None = None
    """How many records to ask for in a page."""
    size_param: Text | None = None
    """The query parameter for `size`. Left out: per_page for pages and links, else limit."""
    total: Text | None = None
    """Where the reply says how many records there are in all. Fewer is then a failure."""

    @model_validator(mode="before")
    @classmethod
    def _from_word(cls, written: Any) -> Any:
        return {"type": written} if isinstance(written, str) else written

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        uses = {
            "path": ("next", "cursor"),
            "param": ("cursor", "page", "offset"),
            "start": ("page", "offset"),
        }
        for key, types in uses.items():
            if getattr(self, key) is not None and self.type not in types:
                raise ValueError(f"'{key}' is for paging of type {' or '.join(types)}")
        return self


def _stated(reply: Any, names: tuple[str, ...]) -> Any:
    """The first value that the reply has under one of these usual names."""
    found = (value_at(reply, place + name) for place in _PLACES for name in names)
    return next((value for value in found if value is not MISSING), MISSING)


def _number(value: Any) -> int | None:
    return int(value) if re.fullmatch(r"[0-9]{1,18}", str(value)) else None


def _next_in_header(response: Response) -> str | None:
    found = _LINK.finditer(response.headers.get("link", ""))
    return next((link[1] for link in found if _IS_NEXT.search(link[2])), None)


@dataclass(frozen=True)
class Request:
    url: str
    body: Any = None

    def having(self, name: str, value: Any) -> "Request":
        """With this query parameter, or this key of the body if the name is such as body.variables.after."""
        if self.body is None or not name.startswith("body."):
            return replace(self, url=str(URL(self.url).update_query({name: str(value)})))
        return replace(self, body=_with_key(self.body, name.split(".")[1:], value))


def _with_key(body: Any, path: list[str], value: Any) -> Any:
    kept = body if isinstance(body, dict) else {}
    return kept | {path[0]: _with_key(kept.get(path[0]), path[1:], value)} if path else value


@dataclass
class Pager:
    paging: Paging
    request: Request
    pages: int = 0
    records: int = 0
    may_be_over: bool = False
    """Whether the last page was shorter than a full one."""
    _fullest: int = 0
    _total: int | None = None
    _asked: set[str] = field(default_factory=set)

    def first(self) -> Request:
        paging = self.paging
        if paging.size:
            name = paging.size_param or ("per_page" if paging.type in ("page", "link") else "limit")
            self.request = self.request.having(name, paging.size)
        return self._with(self._start) if self.counts else self.request

    @property
    def counts(self) -> bool:
        """Whether it is we who number the pages, so that the end shows only by asking past it."""
        return self.paging.type in ("page", "offset")

    @property
    def _start(self) -> int:
        return int(self.paging.type == "page") if self.paging.start is None else self.paging.start

    def _with(self, position: Any) -> Request:
        return self.request.having(self.paging.param or self.paging.type, position)

    def after(self, response: Response, reply: Any, records: int) -> Request | None:
        """The request for the page after this one, or None if it was the last."""
        self.pages += 1
        self.records += records
        self.may_be_over = records < (self._fullest or self.paging.size or 0)
        self._fullest = max(self._fullest, records)
        if self.paging.type == "none":
            return None
        self._note_total(response, reply)
        onward = self._counted(response, reply, records) if self.counts else self._led_to(response, reply)
        if repr(onward) in self._asked:
            raise ToolError(f"page {self.pages} leads back to an earlier page, so the end would never come")
        if onward:
            self._asked.add(repr(onward))
        elif self._says_more(response, reply):
            raise ToolError(
                f"page {self.pages} says that more records follow, but not where; "
                "set `paging`, or `paging: none` to take one page"
            )
        return onward

    def check_whole(self) -> None:
        skipped = self._start if self.paging.type == "offset" else 0
        starts_later = self.paging.type == "page" and self._start > 1
        if self._total is not None and self.records + skipped < self._total and not starts_later:
            raise ToolError(
                f"the service has {self._total:,} records but gave {self.records:,}; "
                "check `paging`, or set `paging: none` to take one page"
            )

    def _note_total(self, response: Response, reply: Any) -> None:
        if self.paging.total:
            total = _number(value_at(reply, self.paging.total))
            if total is None and self.pages == 1:
                raise ToolError(f"the reply has no count at '{self.paging.total}'")
        else:
            # A `total` alone may be a sum of money.
            is_page = _stated(reply, _OF_A_PAGE) is not MISSING
            stated = _stated(reply, _TOTAL + (("total", "count") if is_page else ()))
            total = _number(response.headers.get("x-total-count", stated))
        if total is not None:  # Records may come and go while we read.
            self._total = total if self._total is None else min(total, self._total)

    def _says_more(self, response: Response, reply: Any) -> bool:
        if (more := _stated(reply, _HAS_MORE)) is not MISSING:
            return more is True
        if self.paging.type != "auto" and (self.paging.type != "link" or self.pages > 1):
            return False
        onward = _stated(reply, _NEXT_CURSOR + _NEXT_URL)
        return (onward is not MISSING and bool(onward)) or (_number(_stated(reply, _PAGES)) or 0) > self.pages

    def _counted(self, response: Response, reply: Any, records: int) -> Request | None:
        is_last = _stated(reply, _HAS_MORE) is False or _stated(reply, _NEXT_URL) is None
        pages = _number(response.headers.get("x-wp-totalpages", _stated(reply, _PAGES)))
        if self.paging.type == "page" and pages is not None and self._start <= 1:
            is_last = is_last or self.pages >= pages + (self._start == 0)
        # A short page is not the end: the service may give fewer than it was asked for.
        if is_last or not records or (self.paging.total and self.records >= (self._total or 0)):
            return None
        return self._with(self._start + (self.pages if self.paging.type == "page" else self.records))

    def _led_to(self, response: Response, reply: Any) -> Request | None:
        kind, path = self.paging.type, self.paging.path
        if kind == "link" or (kind == "auto" and _next_in_header(response)):
            onward = _next_in_header(response)
        else:
            onward = (
                value_at(reply, path)
                if path
                else _stated(reply, _NEXT_CURSOR + _END_CURSOR if kind == "cursor" else _NEXT_URL)
            )
        if isinstance(onward, dict):
            onward = onward.get("href") or onward.get("url") or onward.get("link")
        if onward is MISSING and kind != "auto" and self.pages == 1:
            self._refuse_wrong_path(response, reply)
        if onward is MISSING or not onward or _stated(reply, _HAS_MORE) is False:
            return None
        if kind == "cursor":
            return self._with(onward)
        if not isinstance(onward, str) or not re.search(r"[/?]", onward):
            if kind == "auto":
                return None
            raise ToolError(
                "what the reply gives for the next page is no URL; use paging of type cursor or page"
            )
        if not (url := links.joined(response.url, onward)):
            raise ToolError(f"page {self.pages} gives a malformed address for the next")
        return replace(self.request, url=url)

    def _refuse_wrong_path(self, response: Response, reply: Any) -> None:
        """Many services leave the key out of their last page, so its absence alone proves nothing."""
        if self.may_be_over or not self.records or _stated(reply, _HAS_MORE) is False:
            return
        elsewhere = _stated(reply, _NEXT_CURSOR + _NEXT_URL)
        if (elsewhere is not MISSING and elsewhere) or _next_in_header(response) or _has_pointer(reply):
            raise ToolError(
                f"the reply has no '{self.paging.path or self.paging.type}', though it seems to lead on; "
                "check `paging.path`"
            )


def _has_pointer(reply: Any, depth: int = 3) -> bool:
    return isinstance(reply, dict) and any(
        _has_pointer(value, depth - 1)
        if isinstance(value, dict)
        else bool(value and re.search("next|cursor|after|continu|token", name, re.I))
        for name, value in reply.items()
        if depth
    )
