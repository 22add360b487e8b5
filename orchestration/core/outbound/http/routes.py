"""How a connection reaches its partner: its proxy, and the certificates of its TLS."""

import ssl
import tempfile
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import NamedTuple

import httpx2

from orchestration.core.crypto import encryption
from orchestration.core.errors import Invalid
from orchestration.core.models import Connection


class Route(NamedTuple):
    proxy: str = ""
    sealed_proxy_password: str = ""
    ca_certificates: str = ""
    sealed_client_certificate: str = ""

    @classmethod
    def of(cls, connection: Connection) -> "Route":
        return cls(*(getattr(connection, name) for name in cls._fields))

    def for_another_origin(self) -> "Route":
        """A client certificate is a credential."""
        return self._replace(sealed_client_certificate="")

    def proxy_headers(self) -> list[tuple[bytes, bytes]]:
        if not self.sealed_proxy_password:
            return []
        pair = f"{httpx2.URL(self.proxy).username}:{encryption.unseal(self.sealed_proxy_password)}"
        return [(b"Proxy-Authorization", b"Basic " + b64encode(pair.encode()))]

    @property
    def client_certificate(self) -> str:
        sealed = self.sealed_client_certificate
        return sealed and encryption.unseal(sealed)

    def tls(self) -> ssl.SSLContext:
        is_own = self.ca_certificates or self.sealed_client_certificate
        return _own_context(self) if is_own else usual_context()


DIRECT = Route()


@cache
def usual_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


@lru_cache(maxsize=64)
def _own_context(route: Route) -> ssl.SSLContext:
    return make_context(route.ca_certificates, route.client_certificate)


def make_context(ca_certificates: str, client_certificate: str) -> ssl.SSLContext:
    """Both are PEM. Raises Invalid if either cannot be used."""
    try:
        context = ssl.create_default_context(cadata=ca_certificates or None)
    except (ssl.SSLError, TypeError) as error:
        raise Invalid("bad_certificate", "The CA file holds no certificate in PEM form.") from error
    if client_certificate:
        try:
            with as_file(client_certificate) as path:
                context.load_cert_chain(path, password="")
        except ssl.SSLError as error:
            raise Invalid(
                "bad_certificate",
                "The client certificate must be in PEM form, with its own private key, and that "
                "key must have no passphrase.",
            ) from error
    return context


@contextmanager
def as_file(pem: str) -> Iterator[str]:
    """OpenSSL takes a key only from a file. This one is private, and is gone afterwards."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".pem") as file:
        file.write(pem)
        file.flush()
        yield file.name
