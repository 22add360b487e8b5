import ssl
import time
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from orchestration.core.models import Connection
from orchestration.core.outbound import client
from orchestration.core.outbound.http import sockets
from orchestration.core.outbound.http_arguments import HttpArguments
from tests.support.partner import Partner


@pytest.fixture
def certificate(tmp_path):
    """A file with a key, and a self-signed certificate for localhost."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "localhost")])
    day = timedelta(days=1)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, path = serialization.Encoding.PEM, tmp_path / "localhost.pem"
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(private + signed.public_bytes(pem))
    return path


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
    sockets.tls_context.cache_clear()
    try:
        arguments = HttpArguments(connection="partner", method="POST")
        outcome = client.send(connection, arguments, deadline=time.monotonic() + 10)
    finally:
        sockets.tls_context.cache_clear()
        partner.close()
    assert (outcome.verdict, len(partner.requests)) == (verdict, verdict == "ok")
    assert outcome.ok or "CERTIFICATE_VERIFY_FAILED" in outcome.detail
