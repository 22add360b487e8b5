"""The default classifier, trained from a router's examples. It needs no key and no download."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from orchestration.core.classifier.model import Calibrated, Embed, Likeness
from orchestration.core.classifier.text import plain, sentences, words
from workflows.conversations.classifiers import ASSISTANT, Choice, Question, dialogue
from workflows.conversations.classifiers.dialogue import (
    NOTHING,
    Judge,
    meant,
    pattern,
    phrases,
    read_offer,
    subject,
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
Lesson = dict[str, str]  # each text's label
_MOST_LEARNED = 6000  # memory grows with the square of this
_RESEMBLES = 0.4
_AMPLE, _LIGHTEST = 100, 0.3
_FEWEST_EXPLICIT_WORDS = 3


class Trained:
    def __init__(
        self, spec: RouterSpec, embed: "Callable[[Sequence[str]], np.ndarray] | None" = None
    ) -> None:
        # SciPy is slow to import, and most processes never route a message.
        pass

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


class Model:
    """Learns a router's own examples, and the built-in ones that do not contradict them."""

    def __init__(self, likeness: Likeness, rows: dict[str, int], own: Lesson, base: Lesson) -> None:
        self._likeness = likeness
        self._verbatim = {plain(text): label for text, label in own.items()}
        lesson = own | {text: label for text, label in base.items() if text not in own}
        known = [rows[text] for text in lesson]
        labels = np.array(list(lesson.values()))
        among = likeness.among(known)
        kept = np.ones(len(known), dtype=bool)
        to_own = among[len(own) :, : len(own)]
        agrees = labels[to_own.argmax(axis=1)] == labels[len(own) :]
        kept[len(own) :] = agrees | (to_own.max(axis=1) < _RESEMBLES)
        self._rows = np.array(known)[kept]
        weights = np.ones(len(known), dtype=np.float32)
        # Hundreds of off-topic examples would drown flows that have a handful each.
        usual = np.median(list(Counter(own.values()).values()))
        off_topic = (np.arange(len(known)) >= len(own)) & (labels == UNCERTAIN)
        weights[off_topic] = np.clip(np.sqrt(usual / _AMPLE), _LIGHTEST, 1)
        self._calibrated = Calibrated(
            among[np.ix_(kept, kept)], labels[kept].tolist(), weights[kept], UNCERTAIN
        )

    def recalls(self, text: str) -> str | None:
        """The label that staff gave this very message."""
        return self._verbatim.get(plain(text))

    def __call__(self, text: str) -> dict[str, float]:
        return self._calibrated.probabilities(self._likeness.to(text)[self._rows])


class Models:
    def __init__(self, spec: RouterSpec, embed: Embed | None) -> None:
        lessons = [(_thinned(own), base) for own, base in (_entry(spec), _change(spec))]
        lessons += [_offered(spec), _topic(spec)]
        texts = list(dict.fromkeys(text for pair in lessons for each in pair for text in each))
        # Meaning makes up for few examples; given many, wording tells close labels apart better.
        usual = np.median([len(flow.examples) for flow in spec.flows.values()])
        likeness = Likeness(texts, embed, float(np.interp(usual, (20, 150), (0.8, 0.4))))
        rows = {text: row for row, text in enumerate(texts)}
        models = [Model(likeness, rows, *each) for each in lessons]
        self.entry, self.change, self.offered, self.topic = models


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
    own = _taught(INFORMATION, _spaced(spec.information_examples, 100)) | _about_flows(spec)
    base = _taught(UNCERTAIN, (*_spaced(phrases("off_topic"), 80), *phrases("empty_offers")))
    return own, base | _taught(INFORMATION, phrases("information_offers"))


def _topic(spec: RouterSpec) -> tuple[Lesson, Lesson]:
    """Which flow a statement is near, though it asks for nothing and offers nothing."""
    own: Lesson = {}
    for each in spec.information.answers:
        own |= _taught(each.offer or UNCERTAIN, (*each.questions, sentences(each.answer)[0]))
    base = (*_spaced(phrases("off_topic"), 80), *_spaced(phrases("courtesies"), 30))
    return _thinned(own | _about_flows(spec)), _taught(UNCERTAIN, base)


def _about_flows(spec: RouterSpec) -> Lesson:
    most = max(5, 450 // len(spec.flows))
    own: Lesson = {}
    for name, flow in spec.flows.items():
        own |= _taught(name, (*_spaced(flow.examples, most), flow.description))
        own |= _taught(name, map(subject, _spaced(flow.offers, most)))
    return own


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
