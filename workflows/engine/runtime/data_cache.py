"""Keeps run data in a worker's memory between turns, so that it is not parsed again for each."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any


class DataCache:
    """What was used longest ago goes first. Callers must not change what they are given."""

    def __init__(self, most: int) -> None:
        """`most` bounds the sum of the weights."""
        self._room = most
        self._kept: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            if key not in self._kept:
                return None
            self._kept.move_to_end(key)
            return self._kept[key][0]

    def put(self, key: Hashable, value: Any, weight: int = 1) -> None:
        self.forget(key)
        with self._lock:
            self._kept[key], self._room = (value, weight), self._room - weight
            while self._room < 0 and self._kept:
                self._room += self._kept.popitem(last=False)[1][1]

    def forget(self, key: Hashable) -> None:
        with self._lock:
            self._room += self._kept.pop(key, (None, 0))[1]


# Both are keyed by a run's `input_token`. Inputs are weighed in characters of JSON.
INPUTS = DataCache(2_000_000)
# What branches inherit. Reading a long list again for each of its items would be quadratic.
INHERITANCES = DataCache(16)
