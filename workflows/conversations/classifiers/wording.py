"""Text in the one plain form that every part of the default classifier reads."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from workflows.conversations.spec import LONGEST_MESSAGE

_SHORTEST_MENDED, _LONGEST_MENDED = 4, 24


def plain(text: str) -> str:
    """Lower case, with no accents or apostrophes, and with all addresses and numbers alike."""
    text = unicodedata.normalize("NFKD", text[:LONGEST_MESSAGE]).casefold()[:LONGEST_MESSAGE]
    text = "".join(each for each in text if unicodedata.category(each) not in ("Mn", "Cf", "Cs"))
    text = re.sub(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+", " emailaddress ", text)
    text = re.sub(r"['\u2019`]", "", text.replace("\N{THUMBS UP SIGN}", " yes "))
    text = re.sub(r"\d+(?:[.,]\d+)*", "0", text)
    return re.sub(r"(\w)\1{2,}", r"\1\1", text).strip()


def words(text: str) -> list[str]:
    return re.findall(r"\w+", plain(text))


def sentences(text: str) -> list[str]:
    return [each.strip() for each in re.split(r"(?<=[.!?])\s+|\n", text) if each.strip()]


@cache
def phrases(name: str) -> tuple[str, ...]:
    """A built-in list, which holds for any router."""
    source = files("workflows.conversations.classifiers") / "phrases" / f"{name}.txt"
    lines = source.read_text(encoding="utf-8").splitlines()
    return tuple(line for line in lines if line and not line.startswith("#"))


@cache
def vocabulary(name: str) -> frozenset[str]:
    return frozenset(word for line in phrases(name) for word in line.split())


@cache
def pattern(name: str) -> re.Pattern[str]:
    """A built-in list of regular expressions, any of which may match plain text."""
    return re.compile(rf"(?<!\w)(?:{'|'.join(phrases(name))})(?!\w)")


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
