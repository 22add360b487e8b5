"""One HTTP/1.1 exchange. It is not left to httpx, which takes twice the processor time."""

import os
import re
import ssl
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache

import httpx2

from orchestration.core.errors import Refused
from orchestration.core.outbound.http.incoming import Incoming
from orchestration.core.outbound.http.pool import Pool
from orchestration.core.outbound.http.sockets import Destination, seconds_left
from orchestration.core.util.values import MAX_MESSAGE_BYTES

ACCEPT_ENCODING = {"Accept-Encoding": "gzip, deflate"}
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


@cache
def _pool(pid: int) -> Pool:
    return Pool()


def exchange(
    request: Request, *, allow_private: bool, deadline: float, most_bytes: int = MAX_MESSAGE_BYTES
) -> Answer:
    """Follows no redirect, keeps no cookie and uses no proxy."""
    url, message, pool = request.url, _as_bytes(request), _pool(os.getpid())
    tls = url.scheme == "https"
    to = Destination(url.raw_host.decode(), url.port or (443 if tls else 80), tls, allow_private)
    link, sent = None, False
    try:
        link = pool.take(to, deadline)
        seconds_left(deadline)
        sent = True
        # A partner may answer, and hang up, before it has all. TLS reports that as an EOF.
        with suppress(ConnectionError, ssl.SSLEOFError):
            link.send(message, deadline)
        incoming = Incoming(link, deadline, head_only=request.method == "HEAD")
        answer = _read(incoming, most_bytes)
        link.note_answered()
        if incoming.leaves_link_usable:
            pool.keep(link, to)
            link = None
        return answer
    except TimeoutError as error:
        detail = "Timed out waiting for an answer" if sent else "Timed out connecting"
        raise NoAnswer(detail, sent=sent) from error
    except (OSError, UnicodeError, httpx2.DecodingError) as error:
        what = "The connection broke" if sent else "Could not connect"
        raise NoAnswer(f"{what}: {str(error) or type(error).__name__}", sent=sent) from error
    finally:
        if link:
            link.close()


def _as_bytes(request: Request) -> bytes:
    headers = {"Host": _ZONE.sub("", request.url.netloc.decode()), **request.headers}
    if request.content or request.method in ("POST", "PUT", "PATCH"):
        headers["Content-Length"] = str(len(request.content))
    once_each = {name.lower(): f"{name}: {value}" for name, value in headers.items()}
    lines = [f"{request.method} {request.url.raw_path.decode()} HTTP/1.1", *once_each.values()]
    if _BREAKS_A_LINE.search("".join(lines)):
        raise Refused("bad_header", "A header holds a line break, so the request was not sent.")
    return "\r\n".join([*lines, "", ""]).encode() + request.content


def _read(incoming: Incoming, most_bytes: int) -> Answer:
    status, headers = incoming.status, _by_name(incoming.headers)
    chunks, content = incoming.body(), bytearray()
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
