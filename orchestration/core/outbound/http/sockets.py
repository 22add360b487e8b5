"""The network backend of httpcore: sockets that check the real address and keep a deadline.

Each wait is for what is left of the deadline, so a partner cannot trickle for ever, and a worker
that was frozen sends nothing when it wakes. Nor does the kernel go on sending a request that was
given up on, which could then arrive after a look-up had found it absent.
"""

import select
import socket
import ssl
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import httpcore2

from orchestration.core.outbound.http.addresses import resolve

MOST_HEAD_BYTES = 100 * 1024
MOST_UNSENT_BYTES = 256 * 1024
_CORK = getattr(socket, "TCP_CORK", None)  # Linux has it
_Result = TypeVar("_Result")


@dataclass
class Attempt:
    """One request's deadline, and how far it got. httpcore's timeouts are only for one read."""

    deadline: float
    sent: bool = False  # some of it may have reached the partner
    head_bytes: int = 0  # received so far, while the answer's headers were incomplete
    has_head: bool = False
    hung_up: bool = False
    has_connected: bool = False  # it is on a new connection


attempt: ContextVar[Attempt] = ContextVar("attempt")


class Backend(httpcore2.NetworkBackend):
    def __init__(self, *, allow_private: bool) -> None:
        self._allow_private = allow_private

    def connect_tcp(self, host: str, port: int, *unused: Any, **options: Any) -> "Link":
        current = attempt.get()
        current.has_connected = True
        return Link(connect(host, port, current.deadline, allow_private=self._allow_private))


class Link(httpcore2.NetworkStream):
    """It holds a request, or the end of a large one, until the answer is asked for."""

    def __init__(self, connected: socket.socket) -> None:
        self._socket, self._unsent, self._is_answered = connected, bytearray(), True
        self._is_cut_short = False  # the partner has stopped reading
        self._drop_unsent_on_close(True)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Setting a timeout for each read and write would double the system calls.
        self._socket.setblocking(False)

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> "Link":
        try:
            self._socket.settimeout(seconds_left(attempt.get().deadline))
            self._socket = ssl_context.wrap_socket(self._socket, server_hostname=server_hostname)
            self._socket.setblocking(False)
            attempt.get().head_bytes = 0  # those were a proxy's
        except BaseException:
            self.close()
            raise
        return self

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if buffer and len(self._unsent) > MOST_UNSENT_BYTES:
            self._flush(attempt.get())
            if self._is_cut_short:
                raise httpcore2.WriteError  # httpcore then reads the answer, if there is one
        self._unsent += buffer

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        current = attempt.get()
        if self._unsent:
            self._flush(current)
            self._wait(select.POLLIN, current.deadline)
        if not current.has_head and current.head_bytes > MOST_HEAD_BYTES:
            raise httpcore2.RemoteProtocolError
        receive = partial(self._socket.recv, max_bytes)
        data = self._once_ready(receive, select.POLLIN, current.deadline)
        current.hung_up = not data
        if not current.has_head:
            current.head_bytes += len(data)
        return data

    def get_extra_info(self, info: str) -> bool | None:
        """An idle link `is_readable` if the partner has hung up, or has spoken out of turn."""
        if info != "is_readable":
            return None
        try:
            self._socket.recv(1)
        except OSError as error:
            return not isinstance(error, BlockingIOError | ssl.SSLWantReadError)
        return True

    def note_answered(self) -> None:
        """From now on, it can be closed politely."""
        self._is_answered = True

    def close(self) -> None:
        if self._is_answered:
            self._drop_unsent_on_close(False)
        self._socket.close()

    def _flush(self, current: Attempt) -> None:
        # A partner may answer, and hang up, before it has all. TLS reports that as an EOF.
        try:
            self._send(current)
        except (ConnectionError, ssl.SSLEOFError):
            self._is_cut_short = True

    def _send(self, current: Attempt) -> None:
        # A freeze can fall between a look at the clock and the write. So the kernel holds the
        # end of the request back, for 200 ms at most, until the clock has been looked at again.
        left, self._unsent, deadline = memoryview(self._unsent), bytearray(), current.deadline
        seconds_left(deadline)
        current.sent |= bytes(left[:8]) != b"CONNECT "  # which only asks a proxy for a tunnel
        self._is_answered = False
        self._hold_back(True)
        while left:
            sent = self._once_ready(partial(self._socket.send, left), select.POLLOUT, deadline)
            left = left[sent:]
        seconds_left(deadline)
        self._hold_back(False)

    def _drop_unsent_on_close(self, drop: bool) -> None:
        """It holds too if this process is killed."""
        with suppress(OSError):  # some systems refuse once the partner has hung up
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", drop, 0))

    def _hold_back(self, hold: bool) -> None:
        if _CORK is not None:
            self._socket.setsockopt(socket.IPPROTO_TCP, _CORK, hold)

    def _once_ready(self, act: Callable[[], _Result], event: int, deadline: float) -> _Result:
        while True:
            seconds_left(deadline)
            try:
                return act()
            except BlockingIOError:
                self._wait(event, deadline)
            except ssl.SSLWantReadError:
                self._wait(select.POLLIN, deadline)
            except ssl.SSLWantWriteError:
                self._wait(select.POLLOUT, deadline)

    def _wait(self, event: int, deadline: float) -> None:
        watcher = select.poll()
        watcher.register(self._socket, event)
        watcher.poll(seconds_left(deadline) * 1000)


def seconds_left(deadline: float) -> float:
    left = deadline - time.monotonic()
    if left <= 0:
        raise TimeoutError
    return left


def connect(host: str, port: int, deadline: float, *, allow_private: bool) -> socket.socket:
    """To the very address that it checked, so a name cannot change in between."""
    addresses = resolve(host, port, allow_private=allow_private)
    for tried, address in enumerate(addresses, 1):
        share = seconds_left(deadline) / (len(addresses) - tried + 1)
        try:
            return socket.create_connection((address, port), share)
        except OSError:
            if tried == len(addresses):
                raise
    raise ConnectionError(f"{host} has no address")
