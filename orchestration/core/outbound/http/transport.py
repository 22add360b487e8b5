"""Sends one HTTP request through httpcore, and says whether it may have reached the partner."""

import os
import re
import socket
import threading
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import httpcore2
import httpx2

from orchestration.core.errors import Refused
from orchestration.core.outbound.http import addresses, answers, sockets
from orchestration.core.outbound.http.answers import Answer, FileLimit
from orchestration.core.outbound.http.routes import DIRECT, Route
from orchestration.core.util.values import MAX_MESSAGE_BYTES
from orchestration.core.util.words import shorten

ACCEPT_ENCODING = {"Accept-Encoding": "gzip, deflate"}
MOST_IDLE = 200
# Short, because a write on a connection that the partner is closing has an unknown fate.
IDLE_SECONDS = 1
# In TLS 1.3 these come after the request has left, but the partner has read none of it.
_CERTIFICATE_ALERTS = {
    *("TLSV13_ALERT_CERTIFICATE_REQUIRED", "TLSV1_ALERT_UNKNOWN_CA"),
    *("SSLV3_ALERT_BAD_CERTIFICATE", "SSLV3_ALERT_CERTIFICATE_EXPIRED"),
}
_BREAKS_A_LINE = re.compile(r"[\0\r\n]")
_ZONE = re.compile(r"%[^\]]*(?=\])")  # of an IPv6 address; it means nothing to the partner


class NoAnswer(Exception):
    def __init__(self, detail: str, *, sent: bool) -> None:
        super().__init__(detail)
        self.detail = detail
        self.sent = sent


class Stream(NamedTuple):
    """A body that is too large to hold."""

    chunks: Iterable[bytes]
    length: int


@dataclass(frozen=True)
class Request:
    method: str
    url: httpx2.URL
    # Of two names that differ only in case, the later one is sent.
    headers: Mapping[str, str] = field(default_factory=dict)
    content: bytes | Stream = b""

    def with_headers(self, headers: Mapping[str, str]) -> "Request":
        """These win over its own, however either is spelled."""
        own = {name: value for name, value in self.headers.items() if name not in headers}
        return replace(self, headers={**own, **headers})


class _Destination(NamedTuple):
    scheme: bytes
    host: bytes
    port: int
    allow_private: bool
    route: Route


class _Idle:
    """Open connections that can be used again.

    httpcore's own pool looks at all its connections twice for each request, which doubles the
    processor time of a request when a hundred are open.
    """

    def __init__(self) -> None:
        self._oldest_first: OrderedDict[httpcore2.ConnectionInterface, _Destination] = OrderedDict()
        self._lock = threading.Lock()

    def take(self, to: _Destination) -> httpcore2.ConnectionInterface:
        """The newest that leads there, or else a new one."""
        with self._lock:
            idle = self._oldest_first
            while idle and (len(idle) > MOST_IDLE or next(iter(idle)).has_expired()):
                idle.popitem(last=False)[0].close()
            for connection, its_end in reversed(idle.items()):
                if its_end == to:
                    del idle[connection]
                    return connection
        return _open(to)

    def keep(self, connection: httpcore2.ConnectionInterface, to: _Destination) -> None:
        if connection.is_idle():
            with self._lock:
                self._oldest_first[connection] = to


def _open(to: _Destination) -> httpcore2.ConnectionInterface:
    origin = httpcore2.Origin(to.scheme, to.host, to.port)
    tls = to.route.tls() if to.scheme == b"https" else None
    if not to.route.proxy:
        backend = sockets.Backend(allow_private=to.allow_private)
        return httpcore2.HTTPConnection(origin, tls, IDLE_SECONDS, network_backend=backend)
    # A name that does not resolve here is left to the proxy, which may be the only way out.
    with suppress(socket.gaierror):
        addresses.resolve(to.host.decode(), to.port, allow_private=to.allow_private)
    proxy = httpx2.URL(to.route.proxy)
    return httpcore2.HTTPProxy(
        httpcore2.URL(scheme=b"http", host=proxy.raw_host, port=proxy.port, target=b"/"),
        proxy_headers=to.route.proxy_headers(),
        ssl_context=tls,
        keepalive_expiry=IDLE_SECONDS,
        network_backend=sockets.Backend(allow_private=True),
    ).create_connection(origin)


@cache
def _idle(pid: int) -> _Idle:
    return _Idle()


def exchange(
    request: Request,
    *,
    allow_private: bool,
    deadline: float,
    most_bytes: int = MAX_MESSAGE_BYTES,
    route: Route = DIRECT,
    file_limit: FileLimit | None = None,
) -> Answer:
    """Follows no redirect, and keeps no cookie."""
    message, idle = _message(request), _idle(os.getpid())
    origin = message.url.origin
    to = _Destination(origin.scheme, origin.host, origin.port, allow_private, route)
    sockets.attempt.set(attempt := sockets.Attempt(deadline))
    try:
        while (response := _send(connection := idle.take(to), message, attempt)) is None:
            connection.close()
        with closing(response):
            attempt.has_head = True
            answer = answers.read(response, most_bytes, file_limit)
            response.extensions["network_stream"].note_answered()
        idle.keep(connection, to)
        return answer
    except TimeoutError as error:
        detail = "Timed out waiting for an answer" if attempt.sent else "Timed out connecting"
        raise NoAnswer(detail, sent=attempt.sent) from error
    except httpcore2.ProxyError as error:
        raise NoAnswer(
            f"The proxy refused a tunnel: {shorten(str(error), 80)}", sent=False
        ) from error
    except httpcore2.LocalProtocolError:  # its message could quote a secret
        if attempt.sent:
            raise NoAnswer("A file changed while it was being sent", sent=True) from None
        raise Refused("bad_header", "A header is not valid HTTP, so nothing was sent.") from None
    except (OSError, UnicodeError, httpx2.DecodingError, httpcore2.RemoteProtocolError) as error:
        if getattr(error, "reason", None) in _CERTIFICATE_ALERTS and not attempt.head_bytes:
            detail = "Could not connect: the partner wants a client certificate that it trusts"
            raise NoAnswer(detail, sent=False) from error
        what = "The connection broke" if attempt.sent else "Could not connect"
        raise NoAnswer(f"{what}: {_cause(error, attempt)}", sent=attempt.sent) from error


def _send(
    connection: httpcore2.ConnectionInterface, message: httpcore2.Request, attempt: sockets.Attempt
) -> httpcore2.Response | None:
    """None if an old connection turned out to be unusable before anything had left.

    The partner may have closed it. Or it holds bytes that were left over from the last answer,
    which httpcore takes for this one.
    """
    try:
        response = connection.handle_request(message)
    except (httpcore2.ConnectionNotAvailable, httpcore2.RemoteProtocolError):
        if attempt.sent or attempt.has_connected:
            raise
        return None
    return response if attempt.sent else None


def _cause(error: Exception, attempt: sockets.Attempt) -> str:
    if not isinstance(error, httpcore2.RemoteProtocolError):
        return str(error) or type(error).__name__
    if attempt.hung_up:
        when = "before the end of its answer" if attempt.has_head else "without an answer"
        return f"the partner hung up {when}"
    if not attempt.has_head and attempt.head_bytes > sockets.MOST_HEAD_BYTES:
        return "the answer's headers are larger than the limit of 100 KB"
    return "the answer is not valid HTTP"


def _message(request: Request) -> httpcore2.Request:
    url = request.url
    headers = {"Host": _ZONE.sub("", url.netloc.decode()), **request.headers}
    given = request.content
    content, length = (given, len(given)) if isinstance(given, bytes) else given
    if length or request.method in ("POST", "PUT", "PATCH"):
        headers["Content-Length"] = str(length)
    if _BREAKS_A_LINE.search("".join([*headers, *headers.values()])):
        raise Refused("bad_header", "A header holds a line break, so the request was not sent.")
    once_each = {
        name.lower(): (name.encode(), value.encode().strip()) for name, value in headers.items()
    }
    to = httpcore2.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
    return httpcore2.Request(request.method, to, headers=list(once_each.values()), content=content)
