"""Cuts a question's clause into the English and Korean phrases that the rules know."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any, NamedTuple

from workflows.planner.rules import vocabulary
from workflows.planner.rules.vocabulary import MEANINGFUL, NOUNS, TABLES
from workflows.planner.site_words import Site, Word
from workflows.planner.wording import is_korean

UNKNOWN, FILLER = "unknown", "filler"
_WORD = re.compile(r"[A-Z][a-z]\.(?= )|[^\s,:?!、]+?(?=['\u2019]s\b|\.?(?:[\s,:?!、]|$))")
_GAP = re.compile(r"[\s?!.\"“”()#-]*")
_LONGEST_PLACE = 20
_AFTER_A_CONSONANT, _AFTER_A_VOWEL = ("이랑", "과", "은", "을"), ("랑", "와", "는", "를")
_NEVER_AFTER_A_PLACE = ("의", "에", "하고", "보다", "날씨", "기온", "온도")


class Token(NamedTuple):
    kind: str
    value: Any
    text: str
    lead: str = ""  # the small words just before it, such as “are for”

    def says(self, key: str) -> set[str]:
        """What its meanings give for one of their parts."""
        return {each[key] for each in self.value if key in each} if self.is_meaningful else set()

    @property
    def is_meaningful(self) -> bool:
        return self.kind in MEANINGFUL

    @property
    def is_noun(self) -> bool:
        """Whether it names the rows themselves: a kind of record, or a workflow."""
        return self.kind == "subject" or "workflow" in self.says("filter")


def _about_people(people: dict[str, str]) -> Iterator[Word]:
    for spelling, name in people.items():
        for key, phrases in TABLES["person"].items():
            yield phrases.replace("@", spelling), "name", {**vocabulary.meaning(key), "is": name}


class Scanner:
    def __init__(self, text: str, site: Site, today: date) -> None:
        for pattern, replacement in TABLES["rewrites"].items():
            text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
        self.text, self.today = text, today
        # A long Korean word is tried from each of its syllables, which would be quadratic.
        self.seen: dict[tuple[int, bool], Token | None] = {}
        # Character by character, so that places in the two stay the same.
        self.folded = "".join(each.lower()[0] for each in text)
        self.site_words = [
            (pattern, kind, meaning)
            for phrases, kind, meaning in (
                *_about_people(site.people_in(text)),
                *site.words_in(text),
            )
            for pattern in map(re.compile, vocabulary.patterns(phrases))
            if pattern.search(self.folded)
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
        text, tied = self.text[at:end], [each[:2] for each in matches if each[2] == end]
        if text.isupper() and (
            exact := [e for e in tied if e[0] == "name" and e[1].get("is") == text]
        ):
            tied = exact  # the symbol ALL
        kind, value = tied[0]
        if kind in MEANINGFUL:
            # The site's word can be a second reading of one of our nouns, but of nothing else.
            meanings = [m for of, m in tied if of == kind or (kind in NOUNS and of in MEANINGFUL)]
            fuller = (
                m
                for m in meanings
                if not any(m.items() < o.items() and "field" in m for o in meanings)
            )
            value = list({repr(each): each for each in fuller}.values())
        return Token(kind, value, text)

    def _matches(self, at: int, is_rest: bool) -> Iterator[tuple[str, Any, int]]:
        for phrase, kind, key in vocabulary.phrases(endings=is_rest):
            if found := phrase.match(self.folded, at):
                yield kind, vocabulary.read(found, kind, key, self.today), found.end()
        for phrase, kind, meaning in self.site_words:
            if found := phrase.match(self.folded, at):
                yield kind, meaning, found.end()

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
