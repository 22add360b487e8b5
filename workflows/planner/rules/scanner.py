"""Cuts a question's clause into the English and Korean phrases that the rules know."""

import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from datetime import date
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from workflows.planner.rules import times
from workflows.planner.wording import is_korean

_VOCABULARY = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))
SUBJECTS, CHOICES = (
    {value: "|".join(phrases) for value, phrases in _VOCABULARY[table].items()}
    for table in ("subjects", "choices")
)
NOUNS, MARKS, ENDINGS = (
    {
        (kind, value): "|".join(phrases)
        for kind, values in _VOCABULARY[table].items()
        for value, phrases in values.items()
    }
    for table in ("nouns", "marks", "endings")
)
UNKNOWN, FILLER = "unknown", "filler"
_WORD = re.compile(r"[A-Z][a-z]\.(?= )|[^\s,:?!、]+?(?=['\u2019]s\b|\.?(?:[\s,:?!、]|$))")
_GAP = re.compile(r"[\s?!.\"“”()]*")
_LIMIT = re.compile(
    rf"(?:last|latest|newest|top) {times.COUNT}|{times.COUNT} (?:latest|newest|most recent)|"
    r"(?:최근\s*)?([0-9]{1,4})\s*[개건]만?"
)
_LONGEST_PLACE = 20
_AFTER_A_CONSONANT, _AFTER_A_VOWEL = ("이랑", "과", "은", "을"), ("랑", "와", "는", "를")
_NEVER_AFTER_A_PLACE = ("의", "에", "하고", "보다", "날씨", "기온", "온도")


class Token(NamedTuple):
    kind: str
    value: Any
    text: str


@cache
def _phrases(*, endings: bool) -> list[tuple[re.Pattern[str], str, Any]]:
    choices: dict[str, list[str]] = {}
    for value, phrases in CHOICES.items():
        for phrase in phrases.split("|"):
            choices.setdefault(phrase, []).append(value)
    table: list[tuple[str, Any, str]] = [
        *(("subject", name, phrases) for name, phrases in SUBJECTS.items()),
        *(("choice", tuple(values), phrase) for phrase, values in choices.items()),
        *(("noun", meaning, phrases) for meaning, phrases in NOUNS.items()),
        *((*meaning, phrases) for meaning, phrases in MARKS.items()),
        *((*meaning, phrases) for meaning, phrases in ENDINGS.items() if endings),
    ]
    return [
        (re.compile(phrase.replace(" ", r"\s*" if is_korean(phrase) else r"[\s_-]+")), kind, value)
        for kind, value, phrases in table
        for phrase in phrases.split("|")
    ]


class Scanner:
    def __init__(
        self, text: str, names: Mapping[tuple[str, str], Collection[str]], today: date
    ) -> None:
        self.text, self.today = text, today
        # A long Korean word is tried from each of its syllables, which would be quadratic.
        self.seen: dict[tuple[int, bool], Token | None] = {}
        # Character by character, so that places in the two stay the same.
        self.folded = "".join(each.lower()[0] for each in text)
        self.names = [
            (name, where)
            for where, known in names.items()
            for name in known
            if name.lower() in self.folded
        ]

    def tokens(self) -> list[Token]:
        found: list[Token] = []
        at = self._past_gap(0)
        while at < len(self.text):
            tokens, at = self._known_word(at, is_rest=False) or self._unknown_word(at)
            found += tokens
            at = self._past_gap(at)
        return found

    def _past_gap(self, at: int) -> int:
        gap = _GAP.match(self.text, at)
        return gap.end() if gap else at

    def _known_word(self, at: int, *, is_rest: bool) -> tuple[list[Token], int] | None:
        """Korean runs several phrases together. Unless all of a word is known, none of it is."""
        tokens = []
        while token := self._longest(at, is_rest=is_rest):
            tokens.append(token)
            at, is_rest = at + len(token.text), True
            if not (token.text[-1].isalnum() and self.text[at : at + 1].isalnum()):
                return tokens, at
        return None

    def _longest(self, at: int, *, is_rest: bool) -> Token | None:
        if (at, is_rest) not in self.seen:
            self.seen[at, is_rest] = self._find_longest(at, is_rest=is_rest)
        return self.seen[at, is_rest]

    def _find_longest(self, at: int, *, is_rest: bool) -> Token | None:
        matches = [each for each in self._matches(at, is_rest) if self._ends_a_word(each[2])]
        if not matches:
            return None
        end = max(each[2] for each in matches)
        kind, value, _ = next(each for each in matches if each[2] == end)
        if kind in ("choice", "name"):  # it may mean one thing for runs, and another for orders
            value = tuple(v for k, values, e in matches if (k, e) == (kind, end) for v in values)
        return Token(kind, value, self.text[at:end])

    def _matches(self, at: int, is_rest: bool) -> Iterator[tuple[str, Any, int]]:
        for pattern, read in times.PATTERNS:
            if found := re.compile(pattern).match(self.folded, at):
                yield "period", read(found, self.today), found.end()
        if found := _LIMIT.match(self.folded, at):
            yield "limit", times.number(next(filter(None, found.groups()))), found.end()
        for phrase, kind, value in _phrases(endings=is_rest):
            if found := phrase.match(self.folded, at):
                yield kind, value, found.end()
        for name, where in self.names:
            if self.folded.startswith(name.lower(), at):
                yield "name", [(*where, name)], at + len(name)

    def _ends_a_word(self, end: int) -> bool:
        return not re.fullmatch(r"[a-z0-9][a-z0-9_\u00c0-\u024f]", self.folded[end - 1 : end + 1])

    def _unknown_word(self, at: int) -> tuple[list[Token], int]:
        found = _WORD.match(self.text, at)
        end = found.end() if found else at + 1
        for cut in range(at + 2, min(end, at + _LONGEST_PLACE)):
            rest = self._known_word(cut, is_rest=True) if is_korean(self.text[cut]) else None
            if rest and self._may_follow_a_place(cut, *rest):
                return [Token(UNKNOWN, None, self.text[at:cut]), *rest[0]], rest[1]
        return [Token(UNKNOWN, None, self.text[at:end])], end

    def _may_follow_a_place(self, cut: int, rest: list[Token], end: int) -> bool:
        """Tells the particle in 서울과 from the last syllable of 오키나와."""
        last, first = self.text[cut - 1], rest[0]
        closed = is_korean(last) and (ord(last) - 0xAC00) % 28 > 0
        fitting = _AFTER_A_CONSONANT if closed else _AFTER_A_VOWEL
        if first.text == "이" and closed:
            return len(rest) == 1 and not self.text[cut + 1 : cut + 2].isalnum()
        if first.text == "와" and not closed:
            following = self._known_word(self._past_gap(end), is_rest=False)
            return following is None or following[0][0].kind == "period"
        anywhere = first.text.startswith(_NEVER_AFTER_A_PLACE) or first.kind == "period"
        return anywhere or first.text in fitting or not is_korean(last)
