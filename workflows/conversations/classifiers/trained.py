"""The default classifier, trained from a router's examples. It needs no key and no download."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from orchestration.core.classifier.text import plain, sentences, words
from workflows.conversations.classifiers import ASSISTANT, Choice, Question, dialogue
from workflows.conversations.classifiers.dialogue import (
    NOTHING,
    Judge,
    meant,
    pattern,
    read_offer,
)
from workflows.conversations.spec import (
    CONTINUE,
    INFORMATION,
    LONGEST_MESSAGE,
    UNCERTAIN,
    RouterSpec,
)

if TYPE_CHECKING:
    import numpy as np

_BY_RULE = 0.95
_PAGE_ODDS, _OFFER_ODDS = 1.3, 3.0
_LIKELY, _SURE = 0.75, 0.9
_MOST_SENTENCES = 4
_LONGEST_NAME = 6


class Trained:
    def __init__(
        self, spec: RouterSpec, embed: "Callable[[Sequence[str]], np.ndarray] | None" = None
    ) -> None:
        # SciPy is slow to import, and most processes never route a message.
        from workflows.conversations.classifiers.lessons import Models

        self._spec = spec
        self._models = Models(spec, embed)
        examples = (each for flow in spec.flows.values() for each in flow.examples)
        self._takes_yes = any(map(dialogue.accepts, examples))

    def classify(self, question: Question) -> Choice:
        said = question.text[:LONGEST_MESSAGE]
        if dialogue.echoes(said, "".join(sentences(_last_reply(question))[-1:])):
            offered = self._offered(question)
            # While a flow is active, "send it" answers its own question unless we offered another.
            trusted = not question.active or question.offer
            if trusted and offered.name in self._spec.flows and offered.name != question.active:
                return offered
        if not question.active:
            return self._entry(said, question)
        if label := self._models.change.recalls(said):
            return Choice(CONTINUE if label == question.active else label, _BY_RULE)
        choice = self._change(meant(said), question.active)
        if choice.name in self._spec.flows and _is_a_name(said):
            return Choice(CONTINUE, _BY_RULE)
        return choice

    def _entry(self, said: str, question: Question) -> Choice:
        accepts = dialogue.accepts(said)
        if accepts and (offered := self._offered(question)).name != UNCERTAIN:
            return offered
        if label := self._models.entry.recalls(said):
            return Choice(label, _BY_RULE)
        text = meant(said)
        if not words(text):
            return NOTHING
        chances = _read(text, self._models.entry)
        for name, flow in self._spec.flows.items():
            if name in chances and question.page.startswith(flow.pages):
                chances[name] *= _PAGE_ODDS
        choice = _best(chances)
        if accepts or dialogue.refuses(said):
            # Only a router that has a flow for yes or no themselves should act on them.
            return choice if choice.name in self._spec.flows and self._takes_yes else NOTHING
        if dialogue.opens_with_yes(said):
            return self._with_details(text, choice, self._offered(question))
        doubtful = choice.name in self._spec.flows and choice.probability < _SURE
        if doubtful and self._offered(question).name == choice.name:
            chances[choice.name] *= _OFFER_ODDS
        return _best(chances)

    def _with_details(self, text: str, alone: Choice, offered: Choice) -> Choice:
        """A yes that goes on takes the offer, unless it goes on to something else."""
        if offered.name == UNCERTAIN or (alone.name == offered.name and alone.probability > _SURE):
            return alone
        staying = self._change(text, offered.name)
        if staying.name != CONTINUE:
            return alone
        return Choice(offered.name, min(offered.probability, staying.probability))

    def _change(self, text: str, active: str) -> Choice:
        if not words(text) or dialogue.accepts(text) or dialogue.refuses(text):
            return Choice(CONTINUE, _BY_RULE)
        chances = _read(text, self._models.change)
        chances[CONTINUE] = chances.get(CONTINUE, 0.0) + chances.pop(active, 0.0)
        return _best(chances)

    def _offered(self, question: Question) -> Choice:
        if question.offer in self._spec.flows or question.offer == INFORMATION:
            return Choice(str(question.offer), _BY_RULE)
        return read_offer(_last_reply(question), self._models.offered, self._models.topic)


def _last_reply(question: Question) -> str:
    replies = [said.text for said in question.history if said.role == ASSISTANT]
    return replies[-1][-LONGEST_MESSAGE:] if replies else ""


def _read(text: str, judge: Judge) -> dict[str, float]:
    """Background dilutes a long message, so where the whole is unclear one sentence may decide."""
    whole, said = judge(text), sentences(text)
    if len(said) < 2 or _says_something(whole, _LIKELY):
        return whole
    parts = [judge(each) for each in said[-_MOST_SENTENCES:]]
    if len({_best(each).name for each in parts if _says_something(each, _LIKELY)}) > 1:
        return whole
    return next((each for each in parts if _says_something(each, _SURE)), whole)


def _says_something(chances: dict[str, float], least: float) -> bool:
    best = _best(chances)
    return best.name not in (UNCERTAIN, CONTINUE) and best.probability >= least


def _is_a_name(text: str) -> bool:
    """Such as "Plan My Day Inc", which answers a question however much it reads like a request."""
    split = text.split()
    if not 0 < len(split) <= _LONGEST_NAME:
        return False
    titled = all(each[0].isupper() or not each[0].isalpha() for each in split)
    return (titled and not text.isupper()) or bool(pattern("legal_forms").search(plain(text)))


def _best(chances: dict[str, float]) -> Choice:
    total = sum(chances.values())
    if chances[UNCERTAIN] >= _SURE * total:
        return Choice(UNCERTAIN, chances[UNCERTAIN] / total)
    # A weak guess falls back just as `uncertain` does, and tells a reviewer more.
    name = max((each for each in chances if each != UNCERTAIN), key=chances.__getitem__)
    return Choice(name, chances[name] / total)
