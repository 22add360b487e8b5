"""Matches keywords in any case, and suggests the name that a misspelling meant."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from orchestration.core.util.words import shorten

_COMPARISONS_PER_FILE = 30_000
_LONGEST_NAME = 100
_MOST_LISTED = 16


def keyword(text: str) -> str:
    """`On Failure`, `on-failure` and `on_failure` are one keyword."""
    return re.sub(r"[\s_-]+", "_", text.strip().lower())


def code(name: object) -> str:
    """A name, set off from the sentence around it."""
    return f"`{shorten(str(name), _LONGEST_NAME)}`"


def listed(names: Iterable[str], conjunction: str = "or") -> str:
    shown = [code(name) for name in names]
    if len(shown) > _MOST_LISTED:
        shown[_MOST_LISTED - 1 :] = [f"{len(shown) - _MOST_LISTED + 1:,} more"]
    *first, last = shown
    return f"{', '.join(first)} {conjunction} {last}" if first else last


class Speller:
    """Finds the name that was meant. It has a budget, as a file can hold thousands of slips."""

    def __init__(self, budget: int = _COMPARISONS_PER_FILE) -> None:
        self._budget = budget
        self._answers: dict[tuple[str, tuple[str, ...]], str | None] = {}

    def nearest(self, name: str, known: Collection[str]) -> str | None:
        question = (name.lower()[:_LONGEST_NAME], tuple(known))
        if question not in self._answers and self._budget > 0:
            # Comparing takes time in the square of the length.
            self._budget -= len(known) * (1 + len(question[0]) ** 2 // 200)
            spellings = {each.lower(): each for each in known}
            matches = get_close_matches(question[0], spellings, n=1, cutoff=0.65)
            self._answers[question] = spellings[matches[0]] if matches else None
        return self._answers.get(question)

    def advice(self, name: str, known: Collection[str], otherwise: str) -> str:
        nearest = self.nearest(name, known)
        return f"Did you mean {code(nearest)}? {otherwise}" if nearest else otherwise
