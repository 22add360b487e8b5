# ruff: noqa: RUF001
"""Reduces chat text to plain words, so that one pattern covers the many ways to type them."""

import re
import unicodedata

_APOSTROPHES = re.compile("['’‘`´ʼ]")
_WORD = re.compile(r"[^\W_]+")
_SENTENCE_END = re.compile(r"[.!?;\n\r¡¿]+")
_CLAUSE_END = re.compile(r"[,:()—–]|\s-+\s")
_LATIN = re.compile("[a-z]")
_CYRILLIC = re.compile("[а-я]")
_TO_LATIN = str.maketrans("аеорсухѕіјкмт", "aeopcyxsijkmt")
_TO_CYRILLIC = str.maketrans("aeopcyxkmt", "аеорсухкмт")


def fold(text: str) -> str:
    """Drops case, accents, apostrophes and invisible characters. Russian й becomes и."""
    decomposed = unicodedata.normalize("NFKD", _APOSTROPHES.sub("", text)).casefold()
    return "".join(char for char in decomposed if unicodedata.category(char) not in ("Mn", "Cf"))


def words(text: str) -> str:
    """The folded words of a text, with one space between them."""
    return " ".join(_in_one_alphabet(word) for word in _WORD.findall(fold(text)))


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(fold(text)) if sentence.strip()]


def clauses(text: str) -> list[str]:
    """The words of each stretch between punctuation marks."""
    parts = (part for sentence in sentences(text) for part in _CLAUSE_END.split(sentence))
    return [clause for clause in map(words, parts) if clause]


def any_of(*patterns: str) -> re.Pattern[str]:
    """Matches any of the patterns as whole words. Write them as `words` would leave the text."""
    return re.compile(rf"\b(?:{'|'.join(patterns)})\b")


def gap(most: int) -> str:
    """A pattern for the space between two words, with up to `most` other words in it."""
    return rf"(?: \w+){{0,{most}}}? "


def _in_one_alphabet(word: str) -> str:
    latin, cyrillic = len(_LATIN.findall(word)), len(_CYRILLIC.findall(word))
    if not (latin and cyrillic):
        return word
    return word.translate(_TO_LATIN if latin >= cyrillic else _TO_CYRILLIC)
