"""How alike two messages are, by their word and character n-grams and perhaps their meaning."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from orchestration.core.classifier.text import Speller, data_lines, words

Embed = Callable[[Sequence[str]], np.ndarray]


class Likeness:
    """Compares a message with every known text, giving 1 for the same and 0 for unrelated."""

    def __init__(self, texts: Sequence[str], embed: Embed | None, meaning_share: float) -> None:
        split = [words(text) for text in texts]
        counts = Counter(word for each in split for word in each)
        self._speller = Speller(word for word, _ in counts.most_common())
        self._views = [
            (0.35, _View(_word_grams, split)),
            (0.50, _View(_character_grams, split)),
            (0.15, _View(_shape, split)),
        ]
        self._embed, self._meaning_share = embed, meaning_share
        self._vectors = np.asarray(embed(texts), dtype=np.float32) if embed else None

    def among(self, rows: Sequence[int]) -> np.ndarray:
        """Of these known texts, to each other."""
        wording = np.zeros((len(rows), len(rows)), dtype=np.float32)
        for share, view in self._views:
            wording += share * view.among(rows)
        if self._vectors is None:
            return self._blend(wording, None)
        return self._blend(wording, self._vectors[rows] @ self._vectors[rows].T)

    def to(self, text: str) -> np.ndarray:
        """Of this message, to every known text."""
        mended = [self._speller.mend(word) for word in words(text)]
        wording = np.sum([share * view.to(mended) for share, view in self._views], axis=0)
        if self._embed is None or self._vectors is None:
            return self._blend(wording, None)
        return self._blend(wording, self._vectors @ np.asarray(self._embed([text]), np.float32)[0])

    def _blend(self, wording: np.ndarray, meaning: np.ndarray | None) -> np.ndarray:
        # Powers let features count together: a topic asked about is not that topic asked for.
        likeness: np.ndarray = wording * (0.7 + 0.3 * wording)
        if meaning is not None:
            likeness *= 1 - self._meaning_share
            likeness += self._meaning_share * meaning * (0.5 + 0.5 * meaning * meaning)
        return likeness


class _View:
    """TF-IDF in which unknown n-grams add to the length, so that strange text resembles little."""

    def __init__(self, grams: Callable[[list[str]], list[str]], split: list[list[str]]) -> None:
        self._grams = grams
        self._columns: dict[str, int] = {}
        found = [
            [self._columns.setdefault(gram, len(self._columns)) for gram in sorted({*grams(each)})]
            for each in split
        ]
        columns = np.array([column for each in found for column in each], dtype=np.int32)
        rows = np.repeat(np.arange(len(split)), [len(each) for each in found])
        self._rarest = 1 + np.log(1 + len(split))
        self._weights = self._rarest - np.log(1 + np.bincount(columns))
        values = self._weights[columns]
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        shape = (len(split), len(self._columns))
        self._known = sparse.csr_array((values, (rows, columns)), shape=shape, dtype=np.float32)

    def among(self, rows: Sequence[int]) -> np.ndarray:
        chosen = self._known[rows]
        return np.asarray((chosen @ chosen.T).toarray())

    def to(self, split: list[str]) -> np.ndarray:
        grams = set(self._grams(split))
        columns = sorted(self._columns[gram] for gram in grams if gram in self._columns)
        vector = np.zeros(len(self._columns), dtype=np.float32)
        vector[columns] = self._weights[columns]
        length = np.sqrt(vector @ vector + (len(grams) - len(columns)) * self._rarest**2)
        return np.asarray(self._known @ vector / max(float(length), 1.0))


def _word_grams(split: list[str]) -> list[str]:
    return [*split, *map(" ".join, pairwise(["^", *split, "$"]))]


def _character_grams(split: list[str]) -> list[str]:
    padded = [f" {word} " for word in split]
    return [
        word[at : at + size]
        for word in padded
        for size in (3, 4, 5)
        for at in range(len(word) - size + 1)
    ]


# Words that do the same job in any domain and language, such as asking or wanting.
_ROLES = {
    word: line.split()[0]
    for line in data_lines("orchestration.core.classifier", "roles.txt")
    for word in line.split()[1:]
}


def _shape(split: list[str]) -> list[str]:
    roles = [_ROLES.get(word, "_") for word in split]
    named = [role for role in roles if role != "_"]
    return [*named, *map(" ".join, pairwise(["^", *named, "$"])), *(w[:5] for w in split)]
