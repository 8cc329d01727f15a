"""The cache that all jobs share, used from an event loop that must never wait for the database."""

import asyncio
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from prefect_digest.ledger import Ledger, fetches

_one_at_a_time = ThreadPoolExecutor(1, thread_name_prefix="cache")


class Cache:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._pruned = False
        self._unsaved: deque[tuple[str, Any]] = deque()

    async def get(self, key: str) -> Any:
        def load() -> Any:
            with self._ledger.reading() as connection:
                return fetches.load_cached(connection, key)

        return await asyncio.wrap_future(_one_at_a_time.submit(load))

    async def put(self, key: str, value: Any) -> None:
        """Stored at once, so that a killed run keeps it."""

        self._unsaved.append((key, value))
        await asyncio.wrap_future(_one_at_a_time.submit(self._save))

    def _save(self) -> None:
        """All that arrived during the last commit shares the next, as each commit waits for the disk."""
        if not self._unsaved:
            return
        with self._ledger.writing() as connection:
            if not self._pruned:
                self._pruned = True
                fetches.prune_cache(connection)
            fetches.save_cached(connection, dict(self._unsaved.popleft() for _ in range(len(self._unsaved))))
