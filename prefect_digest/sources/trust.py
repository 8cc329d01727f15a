"""The key by which any kind of job lets discovered links into private hosts."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from prefect_digest.jobs.base import JobBase
from prefect_digest.jobs.fields import as_list
from prefect_digest.sources import links


def _domain(written: str) -> str:
    host = links.site_of(written if "://" in written else f"http://{written.lstrip('*.')}")
    if not re.fullmatch(r"[\w.:-]+", host):
        raise ValueError(f"'{written}' is not a domain such as example.org")
    if re.search(r"/[^/]", written.split("://")[-1]):
        raise ValueError(f"'{written}' has a path; write the domain alone, as {host}")
    return host


Domains = Annotated[list[Annotated[str, AfterValidator(_domain)]], BeforeValidator(as_list)]


class TrustSettings(JobBase):
    trusted_hosts: Domains = []
    """Private hosts at which discovered links may be read, such as an intranet's."""
