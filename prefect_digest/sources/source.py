"""What a source is: a mapping in a job file that can list its items."""

import re
from abc import abstractmethod
from collections.abc import Awaitable, Iterable
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, SerializeAsAny, ValidationInfo

from prefect_digest.jobs.base import JobBase
from prefect_digest.jobs.fields import Duration, Secret, Text, TimeZone, as_list, beside_job
from prefect_digest.jobs.spec import Extension, Spec
from prefect_digest.records import Item
from prefect_digest.secrets import REFERENCE, expand
from prefect_digest.sources import links
from prefect_digest.sources.visit import Visit

FOREVER = timedelta(days=36_500)
_HOST_FIRST = re.compile(r"(localhost|[\w-]+(\.[\w-]+)+)(:\d+)?([/?].*)?")
_FILE_NAME = re.compile(r".*\.(xml|rss|atom|rdf|json|opml|html?|md|txt|pdf|docx)", re.I)


def _web_address(written: str) -> str:
    if REFERENCE.match(written):
        return written
    address = re.sub(r"^feed:(//)?", "", written)
    if _HOST_FIRST.fullmatch(address):
        address = f"{'http' if re.match(r'localhost|[0-9.]+([:/]|$)', address) else 'https'}://{address}"
    if not links.is_web(REFERENCE.sub("1", address)):
        raise ValueError("expected an address that starts with http:// or https://")
    return address


def _location(written: str, info: ValidationInfo) -> str:
    if written.startswith("file://"):
        from urllib.request import url2pathname

        written = url2pathname(written.removeprefix("file://"))
    if "://" in written or REFERENCE.match(written):
        return _web_address(written)
    path, first_part = beside_job(Path(written), info), Path(written.partition("/")[0])
    is_local = beside_job(first_part, info).exists() or _FILE_NAME.fullmatch(first_part.name)
    return _web_address(written) if _HOST_FIRST.fullmatch(written) and not is_local else str(path)


WebAddress = Annotated[Text, AfterValidator(_web_address)]
Location = Annotated[Text, AfterValidator(_location)]
"""A URL, or a path from the job file."""


class Source(Extension):
    """Something to read. `items` is called on the `resolved()` copy, and `describe` on the one as typed."""

    types: ClassVar[dict[str, Any]] = {}

    first_undated: ClassVar[int | None] = 10
    """How many undated items a first read takes, from the top. None takes all."""
    lateness: ClassVar[timedelta] = timedelta(0)
    """How long after its date an item may first appear, and still be news."""
    follows_links: ClassVar[bool] = True
    """Whether its items' links were written by others, so that the job's domain rules apply."""
    only_fetches: ClassVar[bool] = False
    """Whether it may be read while another thread imports Prefect: it loads no block and no one's code."""

    name: Text | None = None
    """What reports call it."""
    weight: float = Field(default=1.0, gt=0, le=100)
    """Above 1 ranks its stories higher, below 1 lower."""
    timezone: TimeZone | None = None
    """The zone of its dates that name none. Left out: the job's."""
    timeout: Duration = timedelta(seconds=20)
    """How long one request may take."""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        super().__pydantic_init_subclass__(**kwargs)
        if not cls.__module__.startswith(f"{__package__}."):  # A user's kind of feed may do anything.
            cls.only_fetches = False

    @abstractmethod
    def items(self, visit: Visit) -> Iterable[Item] | Awaitable[Iterable[Item]]:
        """What it lists now, newest first. Write it as `async def`, or as a plain method to get a thread.

        An item with no `text` has its link read. Raise `SourceError` rather than return nothing.
        """

    def describe(self) -> str:
        """Its label unless it is given a name: short, stable and free of secrets."""
        return links.label_of(url) if (url := self._typed_url()) else self.type

    def check_job(self, job: JobBase) -> None:
        """Raise ValueError if it cannot work in this job. Called as the job file is read."""

    def expand(self) -> list["Source"]:
        """The sources that it stands for."""
        return [self]

    @property
    def label(self) -> str:
        return self.name or self.describe()

    @property
    def origins(self) -> set[str]:
        """Each `host:port` that the user typed, which may be private and gets this source's headers."""
        return links.typed_origins(self._typed_url())

    @property
    def request_headers(self) -> dict[str, str]:
        return {}

    @property
    def identity(self) -> str:
        """What its cursor goes by. Renaming it, or moving the job's folder, does not change this."""
        tuning = {"name", "weight", "timezone", "timeout", "headers", "key", "block"}
        written = self.model_dump(mode="json", exclude=tuning, exclude_defaults=True)
        return links.digest(self.type, *((key, _movable(value)) for key, value in sorted(written.items())))

    def _typed_url(self) -> str:
        url = getattr(self, "url", None)
        return url if isinstance(url, str) else ""

    @classmethod
    def choose(cls, written: Any, info: ValidationInfo) -> Any:
        """A bare URL or path, or a `url` with no type, is a feed, unless it is a folder or an OPML file."""
        if isinstance(written, str) and "://" not in (path := written.strip()) and path:
            if path.lower().endswith(".opml"):
                written = {"type": "opml", "path": path}
            elif beside_job(Path(path), info).is_dir() or re.fullmatch(r"[^.$]*/", path):
                written = {"type": "folder", "path": path}
        if isinstance(written, str):
            written = {"url": written}
        if isinstance(written, dict) and "url" in written:
            kind = next((value for key, value in written.items() if str(key).lower() == "type"), "feed")
            if str(kind).lower() in ("feed", "rss", "atom"):
                written = {key: value for key, value in written.items() if str(key).lower() != "type"}
                written["type"] = "feed"
        return super().choose(written, info)


def _movable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _movable(each) for key, each in value.items()}
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


def _header_names(headers: dict[str, Secret]) -> dict[str, Secret]:
    for name in headers:
        if not re.fullmatch(r"[\w-]+", name, re.ASCII):
            raise ValueError(f"'{name}' is not a header's name")
    return headers


Headers = Annotated[dict[str, Secret], AfterValidator(_header_names)]


class WithHeaders(Spec):
    if TYPE_CHECKING:  # Each subclass declares it, so that forms show it after the address.
        headers: Headers = {}

    def resolved(self) -> Self:
        """Only credentials are concealed: hiding a plain header's value would blank it out of articles."""
        secret = {name: value for name, value in self.headers.items() if links.CREDENTIAL.search(name)}
        plain = {name: SecretStr(expand(value.get_secret_value())) for name, value in self.headers.items()}
        copy = Spec.resolved(self.model_copy(update={"headers": secret}))
        return copy.model_copy(update={"headers": plain})

    @property
    def request_headers(self) -> dict[str, str]:
        return {name: value.get_secret_value() for name, value in self.headers.items()}


class LocatedSource(WithHeaders, Source):
    """A source at one URL or path."""

    url: Location
    """Its address, or a path from the job file."""
    headers: Headers = {}
    """Sent to its own host only. Write a secret as ${NAME}."""

    def describe(self) -> str:
        return Path(self.url).name if Path(self.url).is_absolute() else super().describe()


AnySource = Annotated[SerializeAsAny[Source], BeforeValidator(Source.choose)]
Sources = Annotated[list[AnySource], BeforeValidator(as_list)]
