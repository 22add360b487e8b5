"""Whether a message says yes or no to an offer."""

import re
from functools import cache

from orchestration.core.classifier.text import Speller, words
from workflows.conversations.classifiers.phrase_lists import pattern, phrases, vocabulary

_ACKNOWLEDGES = re.compile(r"(?:ok+|okay|k|alright|all right|vale|daccord)\b(?! (?:yes|please))")
_THANKS = re.compile(r"\b(?:thanks?|thx|cheers|gracias|merci|danke)\b")


@cache
def _speller() -> Speller:
    agreeing = re.findall(r"[a-z]+", " ".join(phrases("accepting") + phrases("refusing")))
    return Speller([*agreeing, *sorted(vocabulary("padding"))])


def _mended(text: str) -> str:
    return " ".join(map(_speller().mend, words(text)))


def _bare(text: str) -> bool:
    return set(pattern("accepting").sub(" ", text).split()) <= vocabulary("padding")


def accepts(text: str) -> bool:
    """It says yes, and nothing more."""
    said = _mended(text)
    if _ACKNOWLEDGES.match(said) and _THANKS.search(said) and len(said.split()) <= 4:
        return False
    return bool(pattern("accepting").search(said)) and _bare(said)


def echoes(text: str, offer: str) -> bool:
    """It asks for the offer by its own verb, as "book one" does after "Shall I book one?"."""
    found = re.search(r"(\w+) (?:me |us )?(?:it|one|them|that)\b", _mended(text))
    if not found or found[1] in vocabulary("padding") or hesitates(text):
        return False
    verb = found[1]
    offered = len(verb) > 2 and any(word.startswith(verb) for word in words(offer))
    return offered and _bare(_mended(text).replace(verb, " "))


def opens_with_yes(text: str) -> bool:
    """It says a plain yes, and may go on. An `ok` or a `please` can open anything."""
    said = _mended(text)
    if _ACKNOWLEDGES.match(said) or "?" in text or hesitates(text):
        return False
    return bool(pattern("accepting").match(said.removeprefix("please ")))


def hesitates(text: str) -> bool:
    return bool(pattern("refusing").search(pattern("accepting").sub(" ", " ".join(words(text)))))


def refuses(text: str) -> bool:
    """It says no, or not yet, and nothing more."""
    return hesitates(text) and _bare(pattern("refusing").sub(" ", _mended(text)))
