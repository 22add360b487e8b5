"""One HTTP/1.1 exchange. It is not left to httpx, which takes twice the processor time."""

import os
import re
import ssl
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache

import httpx2

from orchestration.core.errors import Refused
from orchestration.core.outbound.incoming import Incoming
from orchestration.core.outbound.link import Destination, seconds_left
from orchestration.core.outbound.pool import Pool
from orchestration.core.values import MAX_MESSAGE_BYTES

_BREAKS_A_LINE = re.compile(rb"[\0\r\n]")


class NoAnswer(Exception):
    def __init__(self, detail: str, *, sent: bool) -> None:
        super().__init__(detail)
        self.detail = detail
        self.sent = sent


@dataclass(frozen=True)
class Answer:
    status: int
    headers: httpx2.Headers
    text: str
    too_large: bool = False


@cache
def _pool(pid: int) -> Pool:
    return Pool()


def exchange(request: httpx2.Request, *, allow_private: bool, deadline: float) -> Answer:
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
        answer = _read(incoming)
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


def _as_bytes(request: httpx2.Request) -> bytes:
    first = b"%s %s HTTP/1.1" % (request.method.encode(), request.url.raw_path)
    lines = [first, *map(b": ".join, request.headers.raw)]
    if _BREAKS_A_LINE.search(b"".join(lines)):
        raise Refused("bad_header", "A header holds a line break, so the request was not sent.")
    return b"\r\n".join([*lines, b"", request.content])


def _read(incoming: Incoming) -> Answer:
    status, headers = incoming.status, httpx2.Headers(incoming.headers)
    chunks, content = incoming.body(), bytearray()
    if any(name.lower() == b"content-encoding" for name, _ in incoming.headers):
        chunks = httpx2.Response(status, headers=headers, content=chunks).iter_bytes()
    for chunk in chunks:
        content += chunk
        if len(content) > MAX_MESSAGE_BYTES:
            return Answer(status, headers, "", too_large=True)
    try:
        text = content.decode(_charset(headers.get("content-type", "")), errors="replace")
    except (LookupError, ValueError):
        text = content.decode(errors="replace")
    return Answer(status, headers, text.removeprefix("\ufeff"))


@lru_cache(maxsize=64)
def _charset(content_type: str) -> str:
    return httpx2.Response(200, headers={"content-type": content_type}).charset_encoding or "utf-8"
