"""Opens an SMTP session over our own socket, which guards the address and keeps the deadline."""

import io
import smtplib
import ssl
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import httpcore2
from django.core.mail.utils import DNS_NAME

from orchestration.core.errors import Invalid
from orchestration.core.models import Connection
from orchestration.core.outbound.credentials import secret_of
from orchestration.core.outbound.http import addresses, sockets
from orchestration.core.outbound.http.routes import Route

_PORTS = {"smtp": 587, "smtps": 465}
_GOODBYE_SECONDS = 1


def check_url(text: str, *, allow_private: bool) -> None:
    try:
        url = urlsplit(text)
        is_plain = url.hostname and url.port != 0 and text.isprintable() and " " not in text
    except ValueError:
        is_plain = False
    if not is_plain or "@" in url.netloc or url.path.strip("/") or url.query or url.fragment:
        raise Invalid(
            "bad_url",
            "A mail server's URL must look like smtp://mail.example.com:587, or smtps://…:465. "
            "The user name and password are given separately.",
        )
    addresses.check_host(str(url.hostname), allow_private=allow_private)


class _LinkAsSocket(io.RawIOBase):
    """As much of a socket, and of a TLS context, as smtplib uses."""

    def __init__(self, link: sockets.Link, tls: ssl.SSLContext) -> None:
        self.link, self._tls = link, tls

    def sendall(self, data: bytes) -> None:
        try:
            self.link.write(data)
        except httpcore2.WriteError as error:
            raise ConnectionResetError from error

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self.link.read(len(buffer))
        except httpcore2.RemoteProtocolError as error:  # its replies have passed 100 KB in all
            raise ConnectionError("its replies are too long") from error
        buffer[: len(data)] = data
        return len(data)

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def close(self) -> None:
        """smtplib drops its reader at STARTTLS, which must not end the link."""

    def wrap_socket(self, plain: Any, server_hostname: str) -> "_LinkAsSocket":
        self.link.start_tls(self._tls, server_hostname)
        return self


@contextmanager
def session(connection: Connection, deadline: float) -> Iterator[smtplib.SMTP]:
    """It is encrypted, unless the server is on this machine, and signed in."""
    url = urlsplit(connection.url)
    host, password = str(url.hostname), secret_of(connection)
    tls = Route.of(connection).tls()
    sockets.attempt.set(attempt := sockets.Attempt(deadline))
    port = url.port or _PORTS[url.scheme]
    connected = sockets.connect(host, port, deadline, allow_private=connection.allow_private)
    with closing(sockets.Link(connected)) as link:
        is_local = ip_address(connected.getpeername()[0]).is_loopback
        line: Any = _LinkAsSocket(link, tls)
        if url.scheme == "smtps":
            line.wrap_socket(line, host)
        server = smtplib.SMTP(local_hostname=str(DNS_NAME))
        server.sock, server._host = line, host  # type: ignore[attr-defined]
        code, greeting = server.getreply()
        if code != 220:
            raise smtplib.SMTPConnectError(code, greeting)
        server.ehlo_or_helo_if_needed()
        # A server on this machine seldom has a certificate that could be verified.
        is_wanted = connection.ca_certificates or (password and not server.has_extn("auth"))
        if url.scheme == "smtp" and (not is_local or (is_wanted and server.has_extn("starttls"))):
            server.starttls(context=line)
            server.ehlo_or_helo_if_needed()
        if password:
            server.login(connection.username, password)
        yield server
        attempt.deadline = min(deadline, time.monotonic() + _GOODBYE_SECONDS)
        with suppress(OSError):
            server.docmd("QUIT")
            link.note_answered()
