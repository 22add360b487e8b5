from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


def self_signed(path, host="localhost"):
    """Writes a key and its certificate there, and the certificate alone beside it as .crt."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host)])
    # OpenSSL keeps the real time, wherever a test has moved the clock.
    began = datetime(2020, 1, 1, tzinfo=UTC)
    signed = (
        x509.CertificateBuilder(
            name, name, key.public_key(), 1, began, began + timedelta(days=36500)
        )
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    private = key.private_bytes(
        PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(private + signed.public_bytes(PEM))
    path.with_suffix(".crt").write_bytes(signed.public_bytes(PEM))
    return path
