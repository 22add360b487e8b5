"""Finds the router's own answer to a factual question."""

from functools import lru_cache
from typing import Any

from workflows.conversations.reading import plain
from workflows.conversations.spec import Answer, RouterSpec

# Below this cosine similarity, no answer is better than the nearest one.
LEAST_SIMILARITY = 0.3


def answer_to(router: RouterSpec, text: str, event: str) -> Answer | None:
    # Those for this event come first, and so win a tie with a general one.
    usable = sorted(
        (each for each in router.information.answers if each.event in (None, event)),
        key=lambda each: each.event is None,
    )
    asked = [(question, each) for each in usable for question in each.questions]
    if not any(plain(question) for question, _ in asked):
        return None
    vectoriser, known = _index(tuple(question for question, _ in asked))
    similarity = (known @ vectoriser.transform([text]).T).toarray().ravel()
    best = int(similarity.argmax())
    return (
        asked[best][1]
        if similarity[best] * _share_known(vectoriser, text) >= LEAST_SIMILARITY
        else None
    )


@lru_cache(maxsize=16)
def _index(questions: tuple[str, ...]) -> tuple[Any, Any]:
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), preprocessor=plain)
    return vectoriser, vectoriser.fit_transform(questions)


def _share_known(vectoriser: Any, text: str) -> float:
    """The vectoriser ignores what it has never seen, which is often what the question is about."""
    grams = vectoriser.build_analyzer()(text)
    return sum(each in vectoriser.vocabulary_ for each in grams) / max(len(grams), 1)
