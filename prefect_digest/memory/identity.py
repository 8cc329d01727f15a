"""The hashes by which items and memories are known again."""

import hashlib

from prefect_digest.memory.settings import MemorySettings
from prefect_digest.records import Item
from prefect_digest.text import encodable

# A shorter body, such as "Bug fixes and improvements", is shared by articles that are not the same.
_SHORTEST_DISTINCT_BODY = 200


def _hash(*parts: str) -> bytes:
    return hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=8).digest()


def text_id(*parts: str) -> str:
    return _hash(*parts).hex()


def _number(*parts: str) -> int:
    return int.from_bytes(_hash(*parts), signed=True)


def mark(item: Item) -> tuple[int, int]:
    """Its key and revision. An item that was made in Python, without them, goes by its link and words."""
    return _number(item.key or item.url), _number(
        item.revision or f"{item.title}\0{item.summary}\0{item.text}"
    )


def article_id(item: Item) -> str:
    return text_id(*map(str, mark(item)))


def body_hash(item: Item) -> int:
    """Equal for copies of an article, whatever their links and, if the body is long, their headlines."""
    body = item.body
    if len(body.encode(errors="replace")) < _SHORTEST_DISTINCT_BODY:
        # "Weekly notes" is another article when it has another date.
        body = f"{item.title} {body} {item.published.date() if item.published else item.url}"
    return _number("".join(body.casefold().split()))


def rules_hash(job: MemorySettings) -> int:
    """Changes with anything that decides what is left out, so that those items are then judged again."""
    include, exclude = ("\n".join(sorted(terms)) for terms in (job.include, job.exclude))
    return _number(job.topic or "", include, exclude, job.memory.embedding_model if job.topic else "")


def storable(text: str) -> str:
    """PostgreSQL takes no NUL."""
    return encodable(text).replace("\0", "")
