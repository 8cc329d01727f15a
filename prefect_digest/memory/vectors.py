"""Giving articles and a space's memories their vectors, all from one model."""

import logging
from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import bindparam, select

from prefect_digest.ledger import Ledger, fetches
from prefect_digest.ledger.memories import memories, new_id, pool, spaces
from prefect_digest.memory.embedding import Embedder, embedder_for, pack
from prefect_digest.memory.identity import text_id
from prefect_digest.memory.runtimes import Vectors
from prefect_digest.memory.settings import MemorySettings
from prefect_digest.memory.words import gist

logger = logging.getLogger(__name__)

_BATCH = 500


def embed_once(ledger: Ledger, embedder: Embedder, texts: Sequence[str]) -> Vectors:
    """As `embed`, through the cache, so that a preview, the run after it and other jobs share the work."""
    keys = [f"vector:{text_id(embedder.signature, text)}" for text in texts]
    with ledger.reading() as connection:
        known = fetches.load_all_cached(connection, keys)
    if lacking := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
        vectors = embedder.embed(list(lacking.values())).astype("<f4")
        made = {key: b64encode(each.tobytes()).decode() for key, each in zip(lacking, vectors, strict=True)}
        with ledger.writing() as connection:
            fetches.prune_cache(connection)
            fetches.save_cached(connection, made)
        known |= made
    return np.array([np.frombuffer(b64decode(known[key]), "<f4") for key in keys], dtype=np.float32)


def with_vectors(ledger: Ledger, space: Any, model: str) -> Any:
    """Embed what lacks a vector from `model`, and return the space's row as it then is."""
    embedder = embedder_for(model)
    if space.model == embedder.signature and space.embedded == space.last:
        return space
    this = spaces.c.id == space.id
    with ledger.lock(f"vectors {space.id}"):
        with ledger.writing() as connection:
            changed = spaces.update().where(this, spaces.c.model != embedder.signature)
            connection.execute(
                changed.values(model=embedder.signature, embedded=0, removed=0, edition=new_id())
            )
            space = connection.execute(select(spaces).where(this)).first() or space
        done = space.embedded
        while done < space.last:
            end = min(done + _BATCH, space.last)
            lacking = select(memories.c.number, memories.c.title, memories.c.text).where(
                memories.c.space == space.id,
                memories.c.number.between(done + 1, end),
                memories.c.model != embedder.signature,
            )
            with ledger.reading() as connection:
                rows = connection.execute(lacking).all()
            vectors = list(embedder.embed([gist(row.title, row.text) for row in rows])) if rows else []
            with ledger.writing() as connection:
                connection.execute(spaces.update().where(this).values(embedded=end))
                if rows:
                    one = memories.update().where(
                        memories.c.space == space.id, memories.c.number == bindparam("n")
                    )
                    connection.execute(
                        one.values(model=embedder.signature),
                        [
                            {"n": row.number, "vector": pack(vector)}
                            for row, vector in zip(rows, vectors, strict=True)
                        ],
                    )
            if rows and end < space.last:
                logger.info("Embedded memories up to %d of %d", end, space.last)
            done = end
        with ledger.reading() as connection:
            return connection.execute(select(spaces).where(this)).first() or space


def searchable_spaces(ledger: Ledger, job: MemorySettings, reader: str) -> list[Any]:
    """The spaces that this job and reader may search, with their vectors."""
    model = job.memory.embedding_model
    with ledger.reading() as connection:
        jobs = pool(connection, job.name, job.memory.share)
        rows = connection.execute(
            select(spaces).where(spaces.c.job.in_(jobs), spaces.c.reader.in_(["", reader]))
        ).all()
    searchable = []
    for space in rows:
        if space.job == job.name or space.model in ("", embedder_for(model).signature):
            searchable.append(with_vectors(ledger, space, model))
        else:
            logger.warning("The memory of %s is not searched: it has another embedding model", space.job)
    return searchable
