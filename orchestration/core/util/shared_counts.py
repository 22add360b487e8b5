"""Counts events by name, in memory that is shared with processes forked after the import.

There is no lock, which a killed process could leave taken, so a count can be slightly low.
"""

import hashlib
import mmap

SLOTS = 65_536


class Counts:
    """A name takes over its slot from any other, so nothing has to expire."""

    def __init__(self) -> None:
        self._cells = memoryview(mmap.mmap(-1, SLOTS * 16)).cast("Q")

    def add(self, name: str) -> int:
        """Returns the new count."""
        digest = int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest())
        at = digest % SLOTS * 2
        count = self._cells[at + 1] + 1 if self._cells[at] == digest else 1
        self._cells[at], self._cells[at + 1] = digest, count
        return count

    def clear(self) -> None:
        self._cells.cast("B")[:] = bytes(self._cells.nbytes)


# Requests, apart so that a crowd of strangers cannot push the tokens' counts out.
TOKENS, STRANGERS = Counts(), Counts()
