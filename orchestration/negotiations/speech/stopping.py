"""Whether a contact asks us to stop. A missed stop is worse than a false one."""

import re

from orchestration.negotiations.speech import stop_phrases
from orchestration.negotiations.speech.words import clauses, fold, words

_REPEATED_LETTER = re.compile(r"(\w)\1+")
_STRETCHED_LETTER = re.compile(r"(\w)\1{2,}")
_STOP_SIGNS = frozenset("🛑⛔🚫")


def asks_to_stop(text: str) -> bool:
    if not words(text):
        return bool(_STOP_SIGNS & set(text))
    # Joining the letters catches "s t o p" and "S.T.O.P."
    if _is_only_a_stop(words(text).replace(" ", "")):
        return True
    parts = clauses(_STRETCHED_LETTER.sub(r"\1", fold(text)))
    return any(_holds_a_stop(clause) for clause in parts)


def _holds_a_stop(clause: str) -> bool:
    if _is_only_a_stop(clause):
        return True
    meant = stop_phrases.INNOCENT.sub("_", clause)
    return bool(stop_phrases.REQUESTS.search(meant))


def _squeezed(text: str) -> str:
    return _REPEATED_LETTER.sub(r"\1", text)


_STOP_WORDS = frozenset(_squeezed(words(stop_phrases.STOP_WORDS)).split())
_PADDING = frozenset(_squeezed(words(stop_phrases.PADDING)).split())


def _is_only_a_stop(clause: str) -> bool:
    said = set(_squeezed(clause).split())
    return bool(said & _STOP_WORDS) and said <= _STOP_WORDS | _PADDING
