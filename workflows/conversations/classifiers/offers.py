"""Reads what a reply offered from its text."""

import re
from collections.abc import Callable

from workflows.conversations.classifiers.base import Choice
from workflows.conversations.classifiers.wording import pattern, phrases, plain, sentences, words
from workflows.conversations.spec import INFORMATION, LONGEST_MESSAGE, UNCERTAIN

Judge = Callable[[str], dict[str, float]]
NOTHING = Choice(UNCERTAIN, 1.0)
_CLEAR = 0.7
_MOST_PARTS = 6
_ALTERNATIVES = re.compile(r",|\b(?:or|and|o|ou|oder|oppure)\b")


def subject(offer: str) -> str:
    """What is offered, without the `would you like me to`."""
    return " ".join(pattern("offering").sub(" ", plain(offer)).split())


def read_offer(reply: str, judge: Judge) -> Choice:
    said = sentences(reply[-LONGEST_MESSAGE:])[-_MOST_PARTS:]
    offers = [each for each in said if _offers(each)]
    if not offers:
        return NOTHING
    parts = [part for each in offers for part in _ALTERNATIVES.split(subject(each))]
    if len(parts) > 1:
        named = {_best(judge(part)) for part in parts[:_MOST_PARTS] if not _points_back(part)}
        flows = {each.name for each in named if each.probability >= _CLEAR}
        flows -= {UNCERTAIN} if re.search(r"\bor\b", offers[-1]) else {UNCERTAIN, INFORMATION}
        if len(flows) > 1:
            return NOTHING
    for offer in reversed(offers):
        if pattern("informing").search(plain(offer)):
            return Choice(INFORMATION, 0.9)
        if not _points_back(subject(offer)):
            return _best(judge(subject(offer)))
    # As in "Shall I help with that?": the sentences before it say what with.
    before = " ".join(said[: said.index(offers[-1])][-2:])
    chances = judge(before)
    if not before or _best(chances).name == UNCERTAIN:
        return NOTHING
    rest = 1 - chances.pop(INFORMATION, 0.0)
    return _best({name: chance / max(rest, 1e-9) for name, chance in chances.items()})


def _offers(sentence: str) -> bool:
    said = plain(sentence)
    if pattern("open_questions").search(said):
        return False
    return said.endswith("?") or bool(pattern("offering").search(said))


def _points_back(offered: str) -> bool:
    return set(words(offered)) <= {word for line in phrases("padding") for word in line.split()}


def _best(chances: dict[str, float]) -> Choice:
    return Choice(*max(chances.items(), key=lambda each: each[1]))
