import os
import ssl
from unittest.mock import patch

import pytest

from prefect_digest.server import find_server

AUTHORITIES = "PREFECT_API_SSL_CERT_FILE"


def authorities_for(url, **environment):
    with patch.dict(os.environ, PREFECT_API_URL=url, **environment):
        find_server()
        return os.environ.get(AUTHORITIES)


def test_a_plain_server_on_this_machine_needs_no_authorities():
    context = ssl.create_default_context(cafile=authorities_for("http://127.0.0.1:4200/api"))
    assert (context.get_ca_certs(), context.verify_mode) == ([], ssl.CERT_REQUIRED)


@pytest.mark.parametrize("url", ["https://localhost:4200/api", "http://prefect.example/api", ""])
def test_any_other_server_keeps_them(url):
    assert authorities_for(url) is None


def test_the_users_own_authorities_are_kept():
    assert authorities_for("http://localhost:4200/api", **{AUTHORITIES: "ours.pem"}) == "ours.pem"
