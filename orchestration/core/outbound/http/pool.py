"""Open links that can be used again."""

import threading
import time
from collections import OrderedDict

from orchestration.core.outbound.http.sockets import Destination, Link

MOST_SPARE = 200
# Short, because a write on a link that the partner is closing has an unknown fate.
SPARE_SECONDS = 1


class Pool:
    def __init__(self) -> None:
        self._spare: OrderedDict[Link, tuple[Destination, float]] = OrderedDict()  # oldest first
        self._lock = threading.Lock()

    def take(self, to: Destination, deadline: float) -> Link:
        self._close_surplus()
        while link := self._newest(to):
            if link.is_quiet():
                return link
            link.close()
        return Link(to, deadline)

    def keep(self, link: Link, to: Destination) -> None:
        with self._lock:
            self._spare[link] = to, time.monotonic() + SPARE_SECONDS

    def _newest(self, to: Destination) -> Link | None:
        with self._lock:
            for link, (its_end, _) in reversed(self._spare.items()):
                if its_end == to:
                    del self._spare[link]
                    return link
        return None

    def _close_surplus(self) -> None:
        surplus, now = [], time.monotonic()
        with self._lock:
            while self._spare and (
                len(self._spare) > MOST_SPARE or next(iter(self._spare.values()))[1] < now
            ):
                surplus.append(self._spare.popitem(last=False)[0])
        for link in surplus:
            link.close()
