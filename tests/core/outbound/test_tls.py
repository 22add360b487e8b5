import ssl
import time

import pytest

from orchestration.core.models import Connection
from orchestration.core.outbound import client
from orchestration.core.outbound.http import routes
from orchestration.core.outbound.http_arguments import HttpArguments
from tests.support.certificates import self_signed
from tests.support.partner import Partner


@pytest.fixture
def certificate(tmp_path):
    """A file with a key, and a self-signed certificate for localhost."""
    return self_signed(tmp_path / "localhost.pem")


@pytest.mark.parametrize(
    ("host", "trusted", "verdict"),
    [
        ("localhost", True, "ok"),
        ("127.0.0.1", True, "transient"),
        ("localhost", False, "transient"),
    ],
)
def test_a_write_goes_only_to_a_trusted_certificate_for_that_name(
    certificate, monkeypatch, host, trusted, verdict
):
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    partner = Partner(tls)
    connection = Connection(url=f"https://{host}:{partner.port}", allow_private=True)
    routes.usual_context.cache_clear()
    try:
        arguments = HttpArguments(connection="partner", method="POST")
        outcome = client.send(connection, arguments, deadline=time.monotonic() + 10)
    finally:
        routes.usual_context.cache_clear()
        partner.close()
    assert (outcome.verdict, len(partner.requests)) == (verdict, verdict == "ok")
    assert outcome.ok or "CERTIFICATE_VERIFY_FAILED" in outcome.detail
