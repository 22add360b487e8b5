"""Reads what a reply offered from its text."""

import re
from collections.abc import Callable

from orchestration.core.classifier.text import plain, sentences, words
from workflows.conversations.classifiers.base import Choice
from workflows.conversations.classifiers.phrase_lists import pattern, vocabulary
from workflows.conversations.spec import INFORMATION, LONGEST_MESSAGE, UNCERTAIN

Judge = Callable[[str], dict[str, float]]
NOTHING = Choice(UNCERTAIN, 1.0)
_CLEAR, _SURE = 0.7, 0.9
_CONTEXT_ODDS = 6
_MOST_PARTS = 6
_ALTERNATIVES = re.compile(r",|\b(?:or|and|o|ou|oder|oppure)\b")


def subject(offer: str) -> str:
    """What is offered, without the `would you like me to`."""
    return " ".join(pattern("offering").sub(" ", plain(offer)).split())


def read_offer(reply: str, offered: Judge, topic: Judge) -> Choice:
    said = sentences(reply[-LONGEST_MESSAGE:])[-_MOST_PARTS:]
    offers = [each for each in said if _offers(each)]
    if not offers or _several(offers, offered):
        return NOTHING
    offer = next((each for each in reversed(offers) if not _points_back(subject(each))), offers[0])
    if pattern("informing").search(plain(offer)):
        return Choice(INFORMATION, _SURE)
    before = " ".join(said[: said.index(offer)][-2:])
    if _points_back(subject(offer)):  # as in "Shall I help with that?"
        return _best(topic(before)) if before else NOTHING
    chances = offered(subject(offer))
    if before and _best(chances).probability < _SURE:
        # A loosely worded offer is surer when what comes before it is on the same subject.
        for name, chance in topic(before).items():
            if name != UNCERTAIN and name in chances:
                chances[name] *= 1 + _CONTEXT_ODDS * chance
    return _best(chances)


def _several(offers: list[str], offered: Judge) -> bool:
    split = (part for each in offers for part in _ALTERNATIVES.split(subject(each)))
    parts = [part for part in split if not _points_back(part)][:_MOST_PARTS]
    if len(parts) < 2:
        return False
    named = {best.name for best in map(_best, map(offered, parts)) if best.probability >= _CLEAR}
    # "X or some tips" leaves a yes open; "X and some tips" does not.
    named -= {UNCERTAIN} if "or" in words(offers[-1]) else {UNCERTAIN, INFORMATION}
    return len(named) > 1


def _offers(sentence: str) -> bool:
    said = plain(sentence)
    if pattern("open_questions").search(said):
        return False
    return said.endswith("?") or bool(pattern("offering").search(said))


def _points_back(offered: str) -> bool:
    return set(words(offered)) <= vocabulary("padding")


def _best(chances: dict[str, float]) -> Choice:
    name = max(chances, key=chances.__getitem__)
    return Choice(name, chances[name] / sum(chances.values()))
