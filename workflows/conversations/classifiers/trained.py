"""The default classifier, trained from a router's examples. It needs no key and no download."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from workflows.conversations.classifiers import acceptances
from workflows.conversations.classifiers.asides import meant
from workflows.conversations.classifiers.base import ASSISTANT, Choice, Question
from workflows.conversations.classifiers.offers import NOTHING, read_offer
from workflows.conversations.classifiers.wording import words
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
_PAGE_ODDS = 1.3


class Trained:
    def __init__(
        self, spec: RouterSpec, embed: "Callable[[Sequence[str]], np.ndarray] | None" = None
    ) -> None:
        # SciPy is slow to import, and most processes never route a message.
        from workflows.conversations.classifiers.lessons import Models

        self._spec = spec
        self._models = Models(spec, embed)

    def classify(self, question: Question) -> Choice:
        text = meant(question.text[:LONGEST_MESSAGE])
        if question.active:
            return self._change(text, question.active)
        return self._entry(text, question)

    def _entry(self, text: str, question: Question) -> Choice:
        if not words(text):
            return NOTHING
        if acceptances.accepts(text):
            if acceptances.hesitates(question.text):
                return NOTHING
            if (offered := self._offered(question)).name != UNCERTAIN:
                return offered
        chances = self._models.entry(text)
        for name, flow in self._spec.flows.items():
            if question.page.startswith(flow.pages):
                chances[name] = chances.get(name, 0.0) * _PAGE_ODDS
        choice = _best(chances)
        if acceptances.opens_with_yes(question.text) and not acceptances.accepts(text):
            return self._with_details(text, choice, self._offered(question))
        return choice

    def _with_details(self, text: str, alone: Choice, offered: Choice) -> Choice:
        """A yes that goes on takes the offer, unless it goes on to something else."""
        if offered.name == UNCERTAIN:
            return alone
        staying = self._change(text, offered.name)
        if staying.name != CONTINUE:
            return alone
        return Choice(offered.name, min(offered.probability, staying.probability))

    def _change(self, text: str, active: str) -> Choice:
        if not words(text) or acceptances.accepts(text) or acceptances.refuses(text):
            return Choice(CONTINUE, _BY_RULE)
        chances = self._models.change(text)
        chances[CONTINUE] = chances.get(CONTINUE, 0.0) + chances.pop(active, 0.0)
        return _best(chances)

    def _offered(self, question: Question) -> Choice:
        if question.offer in self._spec.flows or question.offer == INFORMATION:
            return Choice(str(question.offer), _BY_RULE)
        replies = [said.text for said in question.history if said.role == ASSISTANT]
        return read_offer(replies[-1], self._models.offered) if replies else NOTHING


def _best(chances: dict[str, float]) -> Choice:
    name = max(chances, key=chances.__getitem__)
    return Choice(name, min(1.0, chances[name] / sum(chances.values())))
