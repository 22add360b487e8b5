"""Whether a message says yes or no to an offer."""

import re
from functools import cache

from workflows.conversations.classifiers.wording import Speller, pattern, phrases, words


@cache
def _padding() -> frozenset[str]:
    return frozenset(word for line in phrases("padding") for word in line.split())


@cache
def _speller() -> Speller:
    agreeing = re.findall(r"[a-z]+", " ".join(phrases("accepting") + phrases("refusing")))
    return Speller([*agreeing, *sorted(_padding())])


def _mended(text: str) -> str:
    return " ".join(map(_speller().mend, words(text)))


def _bare(text: str) -> bool:
    return set(pattern("accepting").sub(" ", text).split()) <= _padding()


def accepts(text: str) -> bool:
    """It says yes, and nothing more."""
    said = _mended(text)
    return bool(pattern("accepting").search(said)) and _bare(said)


def opens_with_yes(text: str) -> bool:
    return bool(pattern("accepting").match(_mended(text))) and not hesitates(text)


def hesitates(text: str) -> bool:
    return bool(pattern("refusing").search(pattern("accepting").sub(" ", " ".join(words(text)))))


def refuses(text: str) -> bool:
    """It says no, or not yet, and nothing more."""
    return hesitates(text) and _bare(pattern("refusing").sub(" ", _mended(text)))
