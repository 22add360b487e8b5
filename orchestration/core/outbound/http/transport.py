"""Sends one HTTP request through httpcore, and says whether it may have reached the partner."""

import os
import re
import threading
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from typing import NamedTuple

import httpcore2
import httpx2

from orchestration.core.errors import Refused
from orchestration.core.outbound.http import sockets
from orchestration.core.util.values import MAX_MESSAGE_BYTES

ACCEPT_ENCODING = {"Accept-Encoding": "gzip, deflate"}
MOST_IDLE = 200
# Short, because a write on a connection that the partner is closing has an unknown fate.
IDLE_SECONDS = 1
_CODINGS = {"gzip", "deflate", "identity", ""}
_BREAKS_A_LINE = re.compile(r"[\0\r\n]")
_ZONE = re.compile(r"%[^\]]*(?=\])")  # of an IPv6 address; it means nothing to the partner


class NoAnswer(Exception):
    def __init__(self, detail: str, *, sent: bool) -> None:
        super().__init__(detail)
        self.detail = detail
        self.sent = sent


@dataclass(frozen=True)
class Request:
    method: str
    url: httpx2.URL
    # Of two names that differ only in case, the later one is sent.
    headers: Mapping[str, str] = field(default_factory=dict)
    content: bytes = b""

    def with_headers(self, headers: Mapping[str, str]) -> "Request":
        """These win over its own, however either is spelled."""
        own = {name: value for name, value in self.headers.items() if name not in headers}
        return replace(self, headers={**own, **headers})


@dataclass(frozen=True)
class Answer:
    status: int
    headers: dict[str, str]  # by lower-case name, with repeats joined by commas
    text: str
    too_large: bool = False
    unknown_coding: str = ""  # the Content-Encoding, if that kept the body from being read


class _Destination(NamedTuple):
    scheme: bytes
    host: bytes
    port: int
    allow_private: bool


class _Idle:
    """Open connections that can be used again.

    httpcore's own pool looks at all its connections twice for each request, which doubles the
    processor time of a request when a hundred are open.
    """

    def __init__(self) -> None:
        self._oldest_first: OrderedDict[httpcore2.HTTPConnection, _Destination] = OrderedDict()
        self._lock = threading.Lock()

    def take(self, to: _Destination) -> httpcore2.HTTPConnection:
        """The newest that leads there, or else a new one."""
        with self._lock:
            idle = self._oldest_first
            while idle and (len(idle) > MOST_IDLE or next(iter(idle)).has_expired()):
                idle.popitem(last=False)[0].close()
            for connection, its_end in reversed(idle.items()):
                if its_end == to:
                    del idle[connection]
                    return connection
        return httpcore2.HTTPConnection(
            httpcore2.Origin(to.scheme, to.host, to.port),
            ssl_context=sockets.tls_context() if to.scheme == b"https" else None,
            keepalive_expiry=IDLE_SECONDS,
            network_backend=sockets.Backend(allow_private=to.allow_private),
        )

    def keep(self, connection: httpcore2.HTTPConnection, to: _Destination) -> None:
        if connection.is_idle():
            with self._lock:
                self._oldest_first[connection] = to


@cache
def _idle(pid: int) -> _Idle:
    return _Idle()


def exchange(
    request: Request, *, allow_private: bool, deadline: float, most_bytes: int = MAX_MESSAGE_BYTES
) -> Answer:
    """Follows no redirect, keeps no cookie and uses no proxy."""
    message, idle = _message(request), _idle(os.getpid())
    origin = message.url.origin
    to = _Destination(origin.scheme, origin.host, origin.port, allow_private)
    sockets.attempt.set(attempt := sockets.Attempt(deadline))
    try:
        while (response := _send(connection := idle.take(to), message, attempt)) is None:
            connection.close()
        with closing(response):
            attempt.has_head = True
            answer = _read(response, most_bytes)
            response.extensions["network_stream"].note_answered()
        idle.keep(connection, to)
        return answer
    except TimeoutError as error:
        detail = "Timed out waiting for an answer" if attempt.sent else "Timed out connecting"
        raise NoAnswer(detail, sent=attempt.sent) from error
    except httpcore2.LocalProtocolError:  # its message could quote a secret
        raise Refused("bad_header", "A header is not valid HTTP, so nothing was sent.") from None
    except (OSError, UnicodeError, httpx2.DecodingError, httpcore2.RemoteProtocolError) as error:
        what = "The connection broke" if attempt.sent else "Could not connect"
        raise NoAnswer(f"{what}: {_cause(error, attempt)}", sent=attempt.sent) from error


def _send(
    connection: httpcore2.HTTPConnection, message: httpcore2.Request, attempt: sockets.Attempt
) -> httpcore2.Response | None:
    """None if an old connection turned out to be unusable before anything had left.

    The partner may have closed it. Or it holds bytes that were left over from the last answer,
    which httpcore takes for this one.
    """
    try:
        response = connection.handle_request(message)
    except (httpcore2.ConnectionNotAvailable, httpcore2.RemoteProtocolError):
        if attempt.sent:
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
    if request.content or request.method in ("POST", "PUT", "PATCH"):
        headers["Content-Length"] = str(len(request.content))
    if _BREAKS_A_LINE.search("".join([*headers, *headers.values()])):
        raise Refused("bad_header", "A header holds a line break, so the request was not sent.")
    once_each = {
        name.lower(): (name.encode(), value.encode().strip()) for name, value in headers.items()
    }
    to = httpcore2.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
    return httpcore2.Request(
        request.method, to, headers=list(once_each.values()), content=request.content
    )


def _read(response: httpcore2.Response, most_bytes: int) -> Answer:
    status, headers = response.status, _by_name(response.headers)
    chunks, content = response.iter_stream(), bytearray()
    if coding := headers.get("content-encoding", "").lower().replace("x-gzip", "gzip"):
        if {each.strip() for each in coding.split(",")} - _CODINGS:
            return Answer(status, headers, "", unknown_coding=coding if any(chunks) else "")
        named = {"content-encoding": coding}
        chunks = httpx2.Response(status, headers=named, content=chunks).iter_bytes()
    for chunk in chunks:
        content += chunk
        if len(content) > most_bytes:
            return Answer(status, headers, "", too_large=True)
    try:
        text = content.decode(_charset(headers.get("content-type", "")), errors="replace")
    except (LookupError, ValueError):
        text = content.decode(errors="replace")
    return Answer(status, headers, text.removeprefix("\ufeff"))


def _by_name(headers: Iterable[tuple[bytes, bytes]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for raw_name, raw_value in headers:
        name, value = _decoded(raw_name.lower()), _decoded(raw_value)
        found[name] = f"{found[name]}, {value}" if name in found else value
    return found


def _decoded(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")


@lru_cache(maxsize=64)
def _charset(content_type: str) -> str:
    headers = [(b"content-type", content_type.encode())]
    return httpx2.Response(200, headers=headers).charset_encoding or "utf-8"
