"""Detects whether a contact asks us to stop writing. A person decides the unclear cases."""

import logging
import re
from contextlib import suppress
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING

from orchestration.core.classifier.text import LONGEST_TEXT, data_lines
from orchestration.negotiations.speech.words import clauses, words

if TYPE_CHECKING:
    from orchestration.negotiations.speech.stop_classifier import StopClassifier

logger = logging.getLogger(__name__)


class Intent(StrEnum):
    """Each has a file of examples in `stop_examples/`."""

    STOP = "stop"
    DOUBTFUL = "doubtful"
    OTHER = "other"


# A message is a plain stop from this probability, and doubtful if any part reaches the second.
SURE, SUSPECT = 0.9, 0.4
MOST_CLAUSES = 50

# Sent alone, these always work, whatever the classifier says. A notice may name any of them.
_KEYWORDS = """
    stop stopall stpo sotp stahp stawp st0p unsub unsubscribe optout quit enough
    basta para pare paren parar parad parale alto detente detener deténganse baja suficiente
    déjame lárgate cállate
    parem chega sair
    stopp stoppen aufhören schluss genug abmelden abbestellen ruhe
    стоп хватит хорош довольно достаточно прекрати прекратите перестань перестаньте остановись
    остановитесь отписка уйди уходи cnjg
"""
_STOP_SIGNS = frozenset("🛑⛔🚫")
_REPEATED_LETTER = re.compile(r"(\w)\1+")


def asks_to_stop(text: str) -> bool:
    return intent_of(text) is Intent.STOP


def intent_of(text: str) -> Intent:
    if not words(text):
        return Intent.STOP if _STOP_SIGNS & set(text) else Intent.OTHER
    if _is_a_keyword(text):
        return Intent.DOUBTFUL if "?" in text else Intent.STOP
    parts = set(clauses(text))
    if len(text) > LONGEST_TEXT or len(parts) > MOST_CLAUSES:
        return Intent.DOUBTFUL  # a stop could be in what the classifier does not read
    try:
        whole, *each = map(_classifier().probabilities, (text, *parts))
    except Exception:
        logger.exception("The classifier of stops failed")
        return Intent.DOUBTFUL
    if whole.get(Intent.STOP, 0) >= SURE:
        return Intent.STOP
    suspicion = max(1 - chances.get(Intent.OTHER, 0) for chances in (whole, *each))
    is_suspect = suspicion >= SUSPECT or any(map(_is_a_keyword, parts))
    return Intent.DOUBTFUL if is_suspect else Intent.OTHER


def prepare() -> None:
    """Trains the classifier now. If that fails, `intent_of` tries again and reports it."""
    with suppress(Exception):
        _classifier()


def examples() -> dict[str, Intent]:
    package = "orchestration.negotiations.speech"
    return {
        text: intent
        for intent in Intent
        for text in data_lines(package, f"stop_examples/{intent}.txt")
    }


@cache
def _classifier() -> "StopClassifier":
    """Trains it, once in each process. Most processes never read a contact's message."""
    from orchestration.negotiations.speech.stop_classifier import StopClassifier

    return StopClassifier(examples(), fallback=Intent.OTHER)


def _squeezed(text: str) -> list[str]:
    return _REPEATED_LETTER.sub(r"\1", text).split()


_SQUEEZED_KEYWORDS = frozenset(_squeezed(words(_KEYWORDS)))


def _is_a_keyword(text: str) -> bool:
    """Also when it is stretched, repeated or spelled out, as in "S.T.O.P."."""
    said = words(text)
    spellings = (set(_squeezed(each)) for each in (said, said.replace(" ", "")))
    return any(len(each) == 1 and each <= _SQUEEZED_KEYWORDS for each in spellings)
