"""A request that was given up on must not arrive afterwards, when it may have been resent."""

import socket
import time
from contextlib import suppress

import httpx2
import pytest

from orchestration.core.outbound.http import sockets, transport


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        listener.settimeout(20)
        yield listener


def give_up_on(listener, content, seconds):
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    request = transport.Request("POST", httpx2.URL(url), content=content)
    with pytest.raises(transport.NoAnswer, match="Timed out waiting"):
        transport.exchange(request, allow_private=True, deadline=time.monotonic() + seconds)


def all_that_arrives(listener):
    arrived = b""
    with listener.accept()[0] as peer, suppress(ConnectionError):
        while data := peer.recv(65536):
            arrived += data
    return arrived


def test_what_was_held_up_on_the_way_is_dropped_at_the_timeout(listener):
    give_up_on(listener, b"x" * 30_000 + b"pay", seconds=1)
    assert not all_that_arrives(listener).endswith(b"pay")


def test_a_worker_that_froze_just_before_its_write_sends_nothing(listener, monkeypatch):
    send = socket.socket.send

    def out_of_time(deadline):
        raise TimeoutError

    def send_on_waking(self, data):
        monkeypatch.setattr(sockets, "seconds_left", out_of_time)
        return send(self, data)

    monkeypatch.setattr(socket.socket, "send", send_on_waking)
    give_up_on(listener, b"pay", seconds=20)
    assert all_that_arrives(listener) == b""
