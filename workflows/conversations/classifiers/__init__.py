"""The classifiers that route a chat message. Each gives a choice and a probability."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

EXCHANGES_SEEN = 3
VISITOR, ASSISTANT = "visitor", "assistant"


class Said(NamedTuple):
    role: str
    text: str


@dataclass(frozen=True)
class Question:
    """With no active flow, this is the entry question. With one, it is the change question."""

    text: str
    active: str | None = None
    history: Sequence[Said] = ()  # the last three exchanges, oldest first
    page: str = ""
    # The flow that we have just offered. If None, it may be read from the last reply's text.
    offer: str | None = None


class Choice(NamedTuple):
    name: str  # a flow, `information`, `uncertain`, or for the change question `continue`
    probability: float


class Classifier(Protocol):
    def classify(self, question: Question) -> Choice: ...
