"""One HTTP exchange, on sockets that check the real address and keep to a deadline."""

import os
import socket
import ssl
import time
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any

import httpcore2
import httpx2

from orchestration.core.errors import Refused
from orchestration.core.outbound.addresses import refuse_address
from orchestration.core.outbound.pool import Pool
from orchestration.core.values import MAX_MESSAGE_BYTES

_BROKEN = (
    httpcore2.NetworkError,
    httpcore2.ProtocolError,
    httpx2.DecodingError,
    OSError,
    UnicodeError,
)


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


@dataclass
class _Progress:
    deadline: float
    sent: bool = False

    def seconds_left(self) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise httpcore2.TimeoutException
        return left


_progress: ContextVar[_Progress] = ContextVar("progress")


class _Stream(httpcore2.NetworkStream):
    """Shares one deadline among all reads and writes.

    So a partner cannot trickle for ever, and a worker that was frozen sends nothing when it wakes.
    """

    def __init__(self, inner: httpcore2.NetworkStream) -> None:
        self._inner = inner

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._inner.read(max_bytes, _progress.get().seconds_left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if buffer:
            progress = _progress.get()
            left = progress.seconds_left()
            progress.sent = True
            self._inner.write(buffer, left)

    def close(self) -> None:
        self._inner.close()

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore2.NetworkStream:
        left = _progress.get().seconds_left()
        return _Stream(self._inner.start_tls(ssl_context, server_hostname, left))

    def get_extra_info(self, info: str) -> Any:
        return self._inner.get_extra_info(info)


class _Guard(httpcore2.SyncBackend):
    """Connects to the very address it checked, so a name cannot change in between."""

    def __init__(self, allow_private: bool) -> None:
        self._allow_private = allow_private

    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore2.NetworkStream:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        addresses = [str(entry[4][0]) for entry in found]
        for address in addresses:
            if problem := refuse_address(address, allow_private=self._allow_private):
                raise Refused("private_address", problem)
        for tried, address in enumerate(addresses, 1):
            share = _progress.get().seconds_left() / (len(addresses) - tried + 1)
            try:
                return _Stream(super().connect_tcp(address, port, share))
            except (httpcore2.ConnectError, httpcore2.ConnectTimeout):
                if tried == len(addresses):
                    raise
        raise httpcore2.ConnectError(f"{host} has no address")


@cache
def _pool(allow_private: bool, pid: int) -> Pool:
    return Pool(
        partial(
            httpcore2.HTTPConnection,
            ssl_context=httpx2.create_ssl_context(),
            # Short, because a write on one that the partner is closing has an unknown fate.
            keepalive_expiry=1,
            network_backend=_Guard(allow_private),
        )
    )


def exchange(request: httpx2.Request, *, allow_private: bool, deadline: float) -> Answer:
    """Follows no redirect, keeps no cookie and uses no proxy."""
    progress = _Progress(deadline)
    _progress.set(progress)
    url = request.url
    target = httpcore2.URL(
        scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path
    )
    outgoing = httpcore2.Request(
        request.method, target, headers=request.headers.raw, content=request.content
    )
    try:
        with _pool(allow_private, os.getpid()).send(outgoing) as raw:
            return _read(raw)
    except httpcore2.TimeoutException as error:
        detail = "Timed out waiting for an answer" if progress.sent else "Timed out connecting"
        raise NoAnswer(detail, sent=progress.sent) from error
    except _BROKEN as error:
        what = "The connection broke" if progress.sent else "Could not connect"
        raise NoAnswer(f"{what}: {error or type(error).__name__}", sent=progress.sent) from error


def _read(raw: httpcore2.Response) -> Answer:
    headers, chunks, content = httpx2.Headers(raw.headers), iter(raw.iter_stream()), bytearray()
    if "content-encoding" in headers:
        chunks = httpx2.Response(raw.status, headers=headers, content=chunks).iter_bytes()
    for chunk in chunks:
        content += chunk
        if len(content) > MAX_MESSAGE_BYTES:
            return Answer(raw.status, headers, "", too_large=True)
    try:
        text = content.decode(_charset(headers.get("content-type", "")), errors="replace")
    except (LookupError, ValueError):
        text = content.decode(errors="replace")
    return Answer(raw.status, headers, text.removeprefix("\ufeff"))


@lru_cache(maxsize=64)
def _charset(content_type: str) -> str:
    return httpx2.Response(200, headers={"content-type": content_type}).charset_encoding or "utf-8"
