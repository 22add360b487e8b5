"""Open connections that can be used again.

httpcore's own pool looks at every connection twice for each request, which with a hundred calls
in flight takes a quarter of their time.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from httpcore2 import ConnectionNotAvailable, HTTPConnection, Origin, Request, Response

MOST_SPARE = 200


class Pool:
    def __init__(self, connect: Callable[[Origin], HTTPConnection]) -> None:
        self._connect = connect
        self._spare: deque[HTTPConnection] = deque()  # the longest idle first
        self._lock = threading.Lock()

    @contextmanager
    def send(self, request: Request) -> Iterator[Response]:
        origin, response = request.url.origin, None
        while response is None:
            connection = self._take(origin) or self._connect(origin)
            # It says so, before anything is sent, if the partner has hung up in the meantime.
            with suppress(ConnectionNotAvailable):
                response = connection.handle_request(request)
        try:
            yield response
        finally:
            response.close()
            self._keep(connection)

    def _take(self, origin: Origin) -> HTTPConnection | None:
        while True:
            with self._lock:
                fitting = (
                    each for each in reversed(self._spare) if each.can_handle_request(origin)
                )
                if (connection := next(fitting, None)) is None:
                    return None
                self._spare.remove(connection)
            if not connection.has_expired():
                return connection
            connection.close()

    def _keep(self, connection: HTTPConnection) -> None:
        if not connection.is_idle() or connection.is_closed():
            connection.close()
            return
        with self._lock:
            self._spare.append(connection)
            while self._spare and (len(self._spare) > MOST_SPARE or self._spare[0].has_expired()):
                self._spare.popleft().close()
