import gzip
import socket
import threading
import time
from contextlib import contextmanager, suppress
from queue import SimpleQueue

import httpx2
import pytest

from orchestration.core.errors import Refused
from orchestration.core.outbound.http import transport

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
ZIPPED = gzip.compress(b"ok")


@contextmanager
def serving(serve):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"


def ask(url, method="GET", **parts):
    request = transport.Request(method, httpx2.URL(url), **parts)
    return transport.exchange(request, allow_private=True, deadline=time.monotonic() + 10)


def answer_to(raw, method="GET", piece=None, **parts):
    def serve(listener):
        with listener.accept()[0] as peer, suppress(OSError):
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            peer.recv(65536)
            for start in range(0, len(raw), piece or len(raw) or 1):
                peer.sendall(raw[start : start + (piece or len(raw))])

    with serving(serve) as url:
        return ask(url, method, **parts)


@pytest.mark.parametrize("piece", [None, 1])
@pytest.mark.parametrize(
    "raw",
    [
        pytest.param(OK, id="a length"),
        pytest.param(CHUNKED + b"1\r\no\r\n1;x=y\r\nk\r\n0\r\nSum: 1\r\n\r\n", id="chunks"),
        pytest.param(b"HTTP/1.0 200 OK\r\n\r\nok", id="until it hangs up"),
        pytest.param(b"HTTP/1.1 200\r\nContent-Length: 2\r\n\r\nok", id="no reason"),
        pytest.param(OK.replace(b"\r\n", b"\n"), id="bare line feeds"),
        pytest.param(OK.replace(b"Content", b"Note: a\r\n b\r\nContent"), id="a folded header"),
        pytest.param(b"HTTP/1.1 100 Continue\r\n\r\n" + OK, id="continue"),
        pytest.param(b"HTTP/1.1 103 Early Hints\r\nSum: 1\r\n\r\n" + OK, id="hints"),
        pytest.param(OK + b"and more", id="rubbish after it"),
        pytest.param(OK + OK.replace(b"200", b"500"), id="a second answer"),
        pytest.param(
            b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + ZIPPED, id="compressed"
        ),
    ],
)
def test_an_answer_is_read_however_it_is_framed(raw, piece):
    answer = answer_to(raw, piece=piece)
    assert (answer.status, answer.text) == (200, "ok")
    assert "sum" not in answer.headers


@pytest.mark.parametrize(("method", "status"), [("HEAD", 200), ("GET", 204), ("GET", 304)])
def test_no_body_is_awaited_where_there_can_be_none(method, status):
    answer = answer_to(b"HTTP/1.1 %d X\r\nContent-Length: 9\r\n\r\n" % status, method)
    assert (answer.status, answer.text) == (status, "")


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        pytest.param(b"", "without an answer", id="nothing"),
        pytest.param(OK[:20], "without an answer", id="half the headers"),
        pytest.param(OK[:-1], "before the end", id="half the body"),
        pytest.param(CHUNKED + b"2\r\nok\r\n", "before the end", id="no last chunk"),
        pytest.param(b"SSH-2.0\r\n\r\n", "not valid HTTP", id="another protocol"),
        pytest.param(OK[:17] + b"A: " + b"a" * 300_000, "100 KB", id="endless header"),
        pytest.param(b"HTTP/1.1 100 Go\r\n\r\n" * 20_000, "100 KB", id="endless preamble"),
    ],
)
def test_a_broken_answer_is_no_answer(raw, cause):
    with pytest.raises(transport.NoAnswer, match=cause) as failure:
        answer_to(raw)
    assert failure.value.sent


def test_a_large_request_arrives_whole():
    def serve(listener):
        with listener.accept()[0] as peer:
            heard = bytearray()
            while not heard.endswith(b"end"):
                heard += peer.recv(4096)
            peer.sendall(b"HTTP/1.0 200 OK\r\n\r\n%d" % heard.count(b"\xff"))

    with serving(serve) as url:
        assert ask(url, "POST", content=b"\xff" * 8_000_000 + b"end").text == "8000000"


def test_a_header_cannot_begin_another():
    with serving(lambda listener: None) as url, pytest.raises(Refused, match="line break"):
        ask(url, headers={"A": "b\r\nC: d"})


def test_a_connection_is_used_again_until_the_partner_hangs_up():
    served, hung_up = [], threading.Event()

    def serve(listener):
        for requests in (2, 1):
            with listener.accept()[0] as peer:
                for _ in range(requests):
                    peer.recv(65536)
                    served.append(peer.getpeername())
                    peer.sendall(OK)
            hung_up.set()

    with serving(serve) as url:
        for number in range(3):
            assert number < 2 or hung_up.wait(10)
            assert ask(url).text == "ok"
    assert served[0] == served[1] != served[2]


@pytest.mark.parametrize("left_over", [OK.replace(b"200", b"500"), b"\r\n"])
def test_what_follows_an_answer_is_not_taken_for_the_next(left_over):
    heard = []

    def serve(listener):
        with listener.accept()[0] as first:
            heard.append(first.recv(65536)[:4])
            first.sendall(OK + left_over)
            with listener.accept()[0] as second:
                heard.append(second.recv(65536)[:4])
                second.sendall(OK)

    with serving(serve) as url:
        assert [ask(url).status, ask(url, "POST").status] == [200, 200]
    assert heard == [b"GET ", b"POST"]


def test_a_header_that_cannot_be_sent_is_refused_without_quoting_it():
    with serving(lambda listener: None) as url, pytest.raises(Refused) as refusal:
        ask(url, headers={"Authorization": "sec\x0bret"})
    assert refusal.value.code == "bad_header" and "sec" not in refusal.value.detail


def as_heard(method, *, winning=None, **parts):
    """The lines of a request, with its port written as PORT."""

    def serve(listener):
        with listener.accept()[0] as peer:
            peer.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + peer.recv(65536))

    with serving(serve) as url:
        request = transport.Request(method, httpx2.URL(url + "a b?c=é"), **parts)
        answer = transport.exchange(
            request.with_headers(winning or {}), allow_private=True, deadline=time.monotonic() + 10
        )
    return answer.text.replace(str(request.url.port), "PORT").split("\r\n")


@pytest.mark.parametrize(
    ("method", "content", "length"),
    [
        ("GET", b"", []),
        ("POST", b"", ["Content-Length: 0"]),
        ("DELETE", b"ab", ["Content-Length: 2"]),
    ],
)
def test_a_request_names_its_host_and_its_length(method, content, length):
    first = f"{method} /a%20b?c=%C3%A9 HTTP/1.1"
    expected = [first, "Host: 127.0.0.1:PORT", *length, "", content.decode()]
    assert as_heard(method, content=content) == expected


def test_a_header_is_sent_once_and_the_credentials_win():
    own = {"Accept": "a", "ACCEPT": "b", "X-Key": "theirs", "x-key": "theirs too"}
    lines = as_heard("GET", headers=own, winning={"X-Key": "ours"})
    assert lines[2:-2] == ["ACCEPT: b", "X-Key: ours"]


def test_the_headers_of_an_answer_are_joined_and_decoded():
    head = b"Via: a\r\nVIA: b\r\nNew: \xc3\xa9\r\nOld: \xe9\r\nContent-Type: text/\xe9\r\n"
    answer = answer_to(b"HTTP/1.0 200 OK\r\n" + head + b"\r\nok")
    assert answer.headers == {"via": "a, b", "new": "é", "old": "é", "content-type": "text/é"}
    assert answer.text == "ok"


@pytest.mark.parametrize("answers", [True, False])
def test_only_a_link_with_an_unanswered_request_is_reset(answers):
    def serve(listener):
        with listener.accept()[0] as peer:
            peer.recv(65536)
            peer.sendall(
                OK.replace(b"\r\n", b"\r\nConnection: close\r\n", 1) if answers else b"?\r\n\r\n"
            )
            try:
                ends.put(peer.recv(1))
            except ConnectionResetError:
                ends.put("reset")

    ends = SimpleQueue()
    with serving(serve) as url, suppress(transport.NoAnswer):
        ask(url)
    assert ends.get(timeout=10) == (b"" if answers else "reset")
