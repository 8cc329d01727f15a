"""A job's `limits` as Prefect's global concurrency limits, which hold across runs."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from prefect import get_client
from prefect.concurrency.sync import concurrency, rate_limit

from prefect_digest.tools.settings import ToolJob


@contextmanager
def limited(job: ToolJob, system: str | None) -> Iterator[Callable[[], None] | None]:
    """Hold a slot of this outside system. Yields what waits for the turn of each further request."""
    if system is None:
        yield None
        return
    limit, client = job.limits[system], get_client(sync_client=True)
    with ExitStack() as held:
        pace = None
        if limit.concurrency:
            client.upsert_global_concurrency_limit_by_name(f"digest:{system}", limit.concurrency)
            held.enter_context(concurrency(f"digest:{system}", strict=True))
        if limit.rate:
            client.upsert_global_concurrency_limit_by_name(f"digest:{system}:rate", 1, limit.rate)
            pace = partial(rate_limit, f"digest:{system}:rate", strict=True)
            pace()
        yield pace
