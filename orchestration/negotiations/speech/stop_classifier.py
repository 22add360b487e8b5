"""Estimates whether a contact's message asks us to stop. It imports SciPy, so import it late."""

from collections.abc import Mapping

import numpy as np

from orchestration.core.classifier.model import Calibrated, Likeness
from orchestration.negotiations.speech.words import clauses, words

_NEGATIONS = frozenset(
    words(
        "not no don't doesn't didn't can't won't never nunca ni não n nem sem "
        "nicht nichts nie kein keine keinen не нет ни никогда никаких"
    ).split()
)
# "Write to me" and "don't write to me" share nearly every n-gram, and mean the opposite.
_LIKENESS_ACROSS_NEGATION = np.float32(0.3)


class StopClassifier:
    def __init__(self, examples: Mapping[str, str], fallback: str) -> None:
        self._verbatim = {words(text): label for text, label in examples.items()}
        self._likeness = Likeness([words(text) for text in examples], None, 0)
        self._negated = np.array([_is_negated(text) for text in examples])
        among = self._likeness.among(range(len(examples)))
        among[self._negated[:, None] != self._negated] *= _LIKENESS_ACROSS_NEGATION
        weights = np.ones(len(examples), dtype=np.float32)
        self._calibrated = Calibrated(among, list(examples.values()), weights, fallback)

    def probabilities(self, text: str) -> dict[str, float]:
        """A label that is left out has none."""
        if label := self._verbatim.get(words(text)):
            return {label: 1.0}
        likeness = self._likeness.to(words(text))
        likeness[self._negated != _is_negated(text)] *= _LIKENESS_ACROSS_NEGATION
        return self._calibrated.probabilities(likeness)


def _is_negated(text: str) -> bool:
    """A "no" that stands alone negates nothing."""
    return any(" " in each and not _NEGATIONS.isdisjoint(each.split()) for each in clauses(text))
