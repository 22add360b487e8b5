"""Which examples teach each question, and the models that learn from them."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from workflows.conversations.classifiers.calibration import Calibrated
from workflows.conversations.classifiers.features import Embed, Likeness
from workflows.conversations.classifiers.offers import subject
from workflows.conversations.classifiers.wording import phrases, words
from workflows.conversations.spec import CONTINUE, INFORMATION, UNCERTAIN, RouterSpec

Lesson = dict[str, str]  # each text's label
_MOST_LEARNED = 6000  # memory grows with the square of this
_RESEMBLES = 0.4
_FEWEST_EXPLICIT_WORDS = 3


class Model:
    """Learns a router's own examples, and the built-in ones that do not contradict them."""

    def __init__(self, likeness: Likeness, rows: dict[str, int], own: Lesson, base: Lesson) -> None:
        self._likeness = likeness
        lesson = own | {text: label for text, label in base.items() if text not in own}
        known = [rows[text] for text in lesson]
        labels = np.array(list(lesson.values()))
        among = likeness.among(known)
        kept = np.ones(len(known), dtype=bool)
        if own:
            nearest = among[len(own) :, : len(own)].argmax(axis=1)
            close = among[len(own) :, : len(own)].max(axis=1) > _RESEMBLES
            kept[len(own) :] = ~close | (labels[nearest] == labels[len(own) :])
        self._rows = np.array(known)[kept]
        self._calibrated = Calibrated(among[np.ix_(kept, kept)], labels[kept].tolist())

    def __call__(self, text: str) -> dict[str, float]:
        return self._calibrated.probabilities(self._likeness.to(text)[self._rows])


class Models:
    def __init__(self, spec: RouterSpec, embed: Embed | None) -> None:
        lessons = [(_thinned(own), base) for own, base in (_entry(spec), _change(spec))]
        lessons.append(_offered(spec))
        texts = list(dict.fromkeys(text for pair in lessons for each in pair for text in each))
        likeness = Likeness(texts, embed)
        rows = {text: row for row, text in enumerate(texts)}
        self.entry, self.change, self.offered = (Model(likeness, rows, *each) for each in lessons)


def _entry(spec: RouterSpec) -> tuple[Lesson, Lesson]:
    own = _taught(UNCERTAIN, spec.uncertain) | _taught(INFORMATION, spec.information_examples)
    for name, flow in spec.flows.items():
        own |= _taught(name, flow.examples)
    base = _taught(UNCERTAIN, (*phrases("off_topic"), *phrases("vague"), *phrases("continuing")))
    return own, base | _taught(INFORMATION, phrases("courtesies"))


def _change(spec: RouterSpec) -> tuple[Lesson, Lesson]:
    own = _taught(UNCERTAIN, spec.uncertain) | _taught(INFORMATION, spec.information_examples)
    own |= _taught(CONTINUE, spec.continues)
    for flow in spec.flows.values():
        own |= _taught(CONTINUE, flow.details)
    for name, flow in spec.flows.items():
        # A word or two may start a flow, but is no explicit request to leave another.
        explicit = [each for each in flow.examples if len(words(each)) >= _FEWEST_EXPLICIT_WORDS]
        own |= _taught(name, explicit or flow.examples)
    base = _taught(CONTINUE, (*phrases("vague"), *phrases("continuing")))
    base |= _taught(UNCERTAIN, phrases("off_topic"))
    return own, base | _taught(INFORMATION, phrases("courtesies"))


def _offered(spec: RouterSpec) -> tuple[Lesson, Lesson]:
    most = max(5, 450 // len(spec.flows))
    own = _taught(INFORMATION, _spaced(spec.information_examples, 100))
    for name, flow in spec.flows.items():
        own |= _taught(name, (*_spaced(flow.examples, most), flow.description))
        own |= _taught(name, map(subject, flow.offers))
    base = _taught(UNCERTAIN, (*_spaced(phrases("off_topic"), 80), *phrases("empty_offers")))
    return own, base | _taught(INFORMATION, phrases("information_offers"))


def _taught(label: str, texts: Iterable[str]) -> Lesson:
    return dict.fromkeys(texts, label)


def _spaced(texts: tuple[str, ...], most: int) -> tuple[str, ...]:
    return texts[:: 1 + len(texts) // (most + 1)]


def _thinned(lesson: Lesson) -> Lesson:
    """Of a huge router, an even sample of the largest labels."""
    if len(lesson) <= _MOST_LEARNED:
        return lesson
    sizes = Counter(lesson.values())
    most = _MOST_LEARNED
    while sum(min(size, most) for size in sizes.values()) > _MOST_LEARNED:
        most -= 1
    kept: Lesson = {}
    for label in sizes:
        kept |= _taught(label, _spaced(tuple(t for t in lesson if lesson[t] == label), most))
    return kept
