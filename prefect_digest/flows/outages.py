"""A Prefect server that goes away in the middle of a run."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from prefect_digest import server
from prefect_digest.errors import DigestError


@contextmanager
def server_loss_explained() -> Iterator[None]:
    """Prefect's client has by then tried again for a minute, which outlasts a restart or a busy spell."""
    try:
        yield
    except (httpx.TransportError, httpx.HTTPStatusError) as error:
        url = server.configured_url()
        is_outage = isinstance(error, httpx.TransportError) or error.response.is_server_error
        if not (is_outage and url and _address(error).startswith(url)):
            raise
        # Prefect goes on trying to record the failure for some minutes.
        logging.getLogger(__name__).warning("The Prefect server does not answer")
        raise DigestError(
            f"the Prefect server at {url} stopped answering during the run. Nothing is lost: "
            "run the job again once the server is back"
        ) from None


def _address(error: httpx.HTTPError) -> str:
    try:
        return str(error.request.url)
    except RuntimeError:  # It was raised with no request.
        return ""
