"""One socket to a partner. It checks the real address, and keeps to a deadline.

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
from functools import cache, partial
from typing import NamedTuple, TypeVar

import httpx2

from orchestration.core.errors import Refused
from orchestration.core.outbound.http.addresses import refuse_address

_CHUNK_BYTES = 65536
_CORK = getattr(socket, "TCP_CORK", None)  # Linux has it
_Result = TypeVar("_Result")


class Destination(NamedTuple):
    host: str
    port: int
    tls: bool
    allow_private: bool


class Link:
    def __init__(self, to: Destination, deadline: float) -> None:
        self._socket = _connect(to, deadline)
        self._is_answered = True
        try:
            self._drop_unsent_on_close(True)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if to.tls:
                self._socket.settimeout(seconds_left(deadline))
                self._socket = tls_context().wrap_socket(self._socket, server_hostname=to.host)
            # Setting a timeout for each read and write would double the system calls.
            self._socket.setblocking(False)
        except BaseException:
            self.close()
            raise

    def send(self, data: bytes, deadline: float) -> None:
        # A freeze can fall between a look at the clock and the write. So the kernel holds the
        # end of the request back, for 200 ms at most, until the clock has been looked at again.
        self._is_answered = False
        self._hold_back(True)
        left = memoryview(data)
        while left:
            sent = self._once_ready(partial(self._socket.send, left), select.POLLOUT, deadline)
            left = left[sent:]
        seconds_left(deadline)
        self._hold_back(False)

    def await_answer(self, deadline: float) -> None:
        self._wait(select.POLLIN, deadline)

    def note_answered(self) -> None:
        """From now on, it can be closed politely."""
        self._is_answered = True

    def receive(self, deadline: float) -> bytes:
        """Nothing means that the partner has hung up."""
        return self._once_ready(partial(self._socket.recv, _CHUNK_BYTES), select.POLLIN, deadline)

    def is_quiet(self) -> bool:
        """False if the partner has hung up, or has spoken out of turn."""
        try:
            self._socket.recv(1)
        except OSError as error:
            return isinstance(error, BlockingIOError | ssl.SSLWantReadError)
        return False

    def close(self) -> None:
        if self._is_answered:
            self._drop_unsent_on_close(False)
        self._socket.close()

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


@cache
def tls_context() -> ssl.SSLContext:
    context = httpx2.create_ssl_context()
    context.set_alpn_protocols(["http/1.1"])
    return context


def _connect(to: Destination, deadline: float) -> socket.socket:
    """To the very address that it checked, so a name cannot change in between."""
    found = socket.getaddrinfo(to.host, to.port, type=socket.SOCK_STREAM)
    addresses = [str(entry[4][0]) for entry in found]
    for address in addresses:
        if problem := refuse_address(address, allow_private=to.allow_private):
            raise Refused("private_address", problem)
    for tried, address in enumerate(addresses, 1):
        share = seconds_left(deadline) / (len(addresses) - tried + 1)
        try:
            return socket.create_connection((address, to.port), share)
        except OSError:
            if tried == len(addresses):
                raise
    raise ConnectionError(f"{to.host} has no address")
