"""Reads one response from a link. The `on_` methods are called by llhttp, through httptools."""

from collections.abc import Iterator

import httptools

from orchestration.core.outbound.http.sockets import Link

MOST_BYTES_WITHOUT_BODY = 100 * 1024


class Incoming:
    def __init__(self, link: Link, deadline: float, *, head_only: bool) -> None:
        """Returns once the status and the headers are in."""
        self.status = 0
        self.headers: list[tuple[bytes, bytes]] = []
        self._link, self._deadline, self._head_only = link, deadline, head_only
        self._chunks: list[bytes] = []
        self._complete = self._keeps_alive = False
        self._bytes_without_body = 0
        self._parser = httptools.HttpResponseParser(self)
        # Old servers do these. They endanger a proxy, which passes messages on, and not a client.
        self._parser.set_dangerous_leniencies(
            lenient_chunked_length=True,
            lenient_headers=True,
            lenient_optional_cr_before_lf=True,
            lenient_spaces_after_chunk_size=True,
        )
        link.await_answer(deadline)
        while not self.status:
            self._read_more()

    @property
    def leaves_link_usable(self) -> bool:
        return self._complete and self._keeps_alive

    def body(self) -> Iterator[bytes]:
        while self._chunks or not self._complete:
            if not self._chunks:
                self._read_more()
            chunks, self._chunks = self._chunks, []
            yield from chunks

    def on_message_begin(self) -> None:
        self._keeps_alive = False

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:
            self.headers.append((name, value.strip()))

    def on_headers_complete(self) -> None:
        if self.status:
            return
        if self._parser.get_status_code() < 200:  # the real answer is still to come
            self.headers.clear()
            return
        self.status = self._parser.get_status_code()
        # httptools cannot be told that a HEAD has no body, so its link is not used again.
        self._complete = self._head_only
        self._keeps_alive = self._parser.should_keep_alive() and not self._head_only

    def on_body(self, chunk: bytes) -> None:
        if not self._complete:
            self._chunks.append(chunk)
            self._bytes_without_body = 0

    def on_message_complete(self) -> None:
        self._complete = bool(self.status)

    def _read_more(self) -> None:
        data = self._link.receive(self._deadline)
        if not data:
            self._meet_the_end()
            return
        self._bytes_without_body += len(data)
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            self._keeps_alive = False
            if not self._complete:
                raise ConnectionError(f"the answer is not valid HTTP ({error})") from error
        if self._bytes_without_body > MOST_BYTES_WITHOUT_BODY:
            raise ConnectionError("the answer's headers are larger than the limit of 100 KB")

    def _meet_the_end(self) -> None:
        if not self.status:
            raise ConnectionError("the partner hung up without an answer")
        names = {name.lower() for name, _ in self.headers}
        if names & {b"content-length", b"transfer-encoding"}:
            raise ConnectionError("the partner hung up before the end of its answer")
        self._complete, self._keeps_alive = True, False
