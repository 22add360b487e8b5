"""Normalises a message's text for the classifier, and reads its lists of phrases."""

import re
import unicodedata
from collections.abc import Iterable
from importlib.resources import files

LONGEST_TEXT = 2000  # the rest is not read
_SHORTEST_MENDED, _LONGEST_MENDED = 4, 24


def plain(text: str) -> str:
    """Lower case, with no accents or apostrophes, and with all addresses and numbers alike."""
    text = unicodedata.normalize("NFKD", text[:LONGEST_TEXT]).casefold()[:LONGEST_TEXT]
    text = "".join(each for each in text if unicodedata.category(each) not in ("Mn", "Cf", "Cs"))
    text = re.sub(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+", " emailaddress ", text)
    text = re.sub(r"['\u2019`]", "", text.replace("\N{THUMBS UP SIGN}", " yes "))
    text = re.sub(r"\d+(?:[.,]\d+)*", "0", text)
    return re.sub(r"(\w)\1{2,}", r"\1\1", text).strip()


def words(text: str) -> list[str]:
    return re.findall(r"\w+", plain(text))


def sentences(text: str) -> list[str]:
    return [each.strip() for each in re.split(r"(?<=[.!?])\s+|\n", text) if each.strip()]


def data_lines(package: str, path: str) -> tuple[str, ...]:
    """The lines of a text file in a package, without blank ones and comments."""
    lines = (files(package) / path).read_text(encoding="utf-8").splitlines()
    return tuple(line for line in lines if line and not line.startswith("#"))


class Speller:
    """Mends a word that is one slip away from a known one. Earlier known words win."""

    def __init__(self, known: Iterable[str]) -> None:
        self._rank = {word: rank for rank, word in enumerate(dict.fromkeys(known))}
        self._near: dict[str, str] = {}
        for word in self._rank:
            for variant in _variants(word):
                self._near.setdefault(variant, word)

    def mend(self, word: str) -> str:
        if word in self._rank:
            return word
        near = [self._near[each] for each in _variants(word) if each in self._near]
        # Short words are one slip from many others, so only their own letters may move.
        likely = [
            each
            for each in near
            if each[0] == word[0] and (max(len(each), len(word)) > 5 or set(word) <= set(each))
        ]
        return min(likely, key=self._rank.__getitem__, default=word)


def _variants(word: str) -> list[str]:
    if not _SHORTEST_MENDED <= len(word) <= _LONGEST_MENDED:
        return []
    return [word, *(word[:at] + word[at + 1 :] for at in range(len(word)))]
