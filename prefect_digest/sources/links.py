"""What a link identifies, and how much of it may be shown."""

import hashlib
import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlencode, urljoin, urlsplit

from prefect_digest.secrets import redact

_TRACKING = re.compile(
    r"(utm|mc|pk|mtm|at|ns|hsa|wt|itm)[_.].*|(fb|g|d|ms|y|tw|tt)clid|[gw]braid|igshid|mkt_tok|_hs(enc|mi)|_ga|_gl"
    r"|ref|ref_(src|url)|referrer|cmp|cmpid|ncid|ocid|smid|smtyp|xtor|ito|spm|scm|rss|guccounter|share_token"
)
# These names also select content on some sites, so they count only when they name a medium.
_MEDIUM_NAMES = {"source", "src", "from", "via", "mod", "partner"}
_MEDIUM = re.compile(r"rss|feed|atom|newsletter|email|twitter|facebook|timeline|singlemessage", re.I)
CREDENTIAL = re.compile(r"key(?!word)|token|secret|pass|pwd|auth(?!ors?$)|\bsig|credential|cookie", re.I)
_PORTS = {"http": 80, "https": 443}


def digest(*parts: object) -> str:
    joined = "\x1f".join(map(str, parts))
    return hashlib.blake2b(joined.encode(errors="replace"), digest_size=8).hexdigest()


@lru_cache(maxsize=1024)
def _split_web(url: str) -> SplitResult | None:
    try:
        parts = urlsplit(url)
        return parts if parts.scheme in _PORTS and parts.hostname and parts.port != 0 else None
    except ValueError:
        return None


def is_web(url: str) -> bool:
    return _split_web(url) is not None


def host_of(url: str) -> str:
    parts = _split_web(url)
    return (parts.hostname or "").rstrip(".") if parts else ""


def site_of(url: str) -> str:
    """The host as a reader would name it."""
    return host_of(url).removeprefix("www.")


@lru_cache(maxsize=1024)
def origin_of(url: str) -> str:
    """`host:port`, the unit of trust and of politeness."""
    parts = _split_web(url)
    return f"{host_of(url)}:{parts.port or _PORTS[parts.scheme]}" if parts else ""


def typed_origins(url: str) -> set[str]:
    """The origin of an address that a user typed, and the secure one that it may redirect to."""
    origin = origin_of(url)
    return {origin, re.sub(r":80$", ":443", origin)} - {""}


def is_front_page(url: str) -> bool:
    parts = _split_web(url)
    return parts is not None and parts.path in ("", "/") and not parts.query


def joined(base: str, link: str) -> str:
    """`link` made absolute, or nothing if it is malformed."""
    try:
        return urljoin(base, link.strip()) if link.strip() else ""
    except ValueError:
        return ""


def within(url: str, domains: Iterable[str]) -> bool:
    """Whether the link is at one of these domains, or under one."""
    host = host_of(url)
    return any(f".{_ascii(host)}".endswith(f".{_ascii(domain)}") for domain in domains)


def _ascii(host: str) -> str:
    try:
        return host.encode("idna").decode()
    except UnicodeError:
        return host


def _tracks(name: str, value: str) -> bool:
    return bool(_TRACKING.fullmatch(name) or (name in _MEDIUM_NAMES and _MEDIUM.search(value)))


def canonical(url: str) -> str:
    """The same for all spellings of one article's link. An identity, not an address."""
    parts = _split_web(url)
    if not parts:
        return url
    port = f":{parts.port}" if parts.port not in (None, *_PORTS.values()) else ""
    path = quote(unquote(parts.path, errors="surrogateescape"), errors="surrogateescape").rstrip("/")
    # Latin-1 keeps every byte, so values in GBK stay distinct.
    pairs = parse_qsl(parts.query, keep_blank_values=True, encoding="latin-1")
    query = urlencode(sorted(pair for pair in pairs if not _tracks(pair[0].lower(), pair[1])))
    route = f"#{parts.fragment}" if parts.fragment.startswith(("/", "!")) else ""
    return f"{site_of(url)}{port}{path}{'?' if query else ''}{query}{route}"


def without_credentials(typed_url: str) -> str:
    """A typed address without the query parameters that look like a credential."""
    address, _, query = typed_url.partition("?")
    kept = "&".join(pair for pair in query.split("&") if not CREDENTIAL.search(pair.partition("=")[0]))
    return address + (f"?{kept}" if kept else "")


def label_of(typed_url: str) -> str:
    """A typed address, short and without anything that looks like a credential."""
    address, mark, query = without_credentials(re.sub(r"^\w+://([^/]*@)?(www\.)?", "", typed_url)).partition(
        "?"
    )
    return unquote(address.rstrip("/") + mark + query)


def shown(url: str) -> str:
    """The link without a password or any resolved secret. Its host stays, or it would lead nowhere."""
    parts = _split_web(url)
    if not parts:
        return redact(url)
    start = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    rest = url.partition(parts.netloc)[2]
    if redact(f"{start}/") == f"{start}/" and not redact(start + rest).startswith(start):
        return f"{start}/"  # The secret is the address itself.
    return start + redact(rest)
