"""Cuts a clause into words, each the longest phrase that the vocabulary or the site knows."""

import re
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import cache

from orchestration.core.records.kinds import KINDS
from workflows.planner.rules.site_phrases import phrases_in
from workflows.planner.rules.vocabulary import (
    CLAUSES,
    VOCABULARY,
    Meaning,
    Word,
    expanded,
    meaning_of,
)
from workflows.planner.site import Site
from workflows.planner.wording import is_korean

_MONTHS = [name[:3] for name in VOCABULARY["parts"]["month_in_full"].split("|")]
_SYNONYMS = {
    word: meant
    for words, meanings in VOCABULARY["synonyms"].items()
    for word, meant in zip(words.split(), meanings.split(), strict=True)
}
_START = re.compile(r"[^\s?!.\"“”()#-]")
_NEXT = re.compile(r"[A-Z][a-z]\.(?= )|[^\s,:?!、]+?(?=['\u2019]s\b|\.?(?:[\s,:?!、]|$))|.")
_WORD_ENDS = r"(?!(?<=[a-z0-9])[a-z0-9_\u00c0-\u024f])"
_LONGEST_PLACE = 20


def _patterns(phrases: str, before: str = "") -> Iterator[str]:
    """One for each alternative, so that the longest can win."""
    for each in re.findall(r"(?:\((?:[^()]|\([^()]*\))*\)|[^|(])+", phrases.replace("\n", "")):
        yield before + each.replace(" ", r"\s*" if is_korean(each) else r"[\s_.-]+") + _WORD_ENDS


@cache  # compiled at the first question, and not when each process starts
def _our_phrases() -> list[tuple[re.Pattern[str], str]]:
    return [
        (re.compile(expanded(pattern)), written)
        for table, before in (("words", ""), ("endings", r"(?<=\w)"))
        for written, phrases in VOCABULARY[table].items()
        for pattern in _patterns(phrases, before)
    ]


def scan(text: str, site: Site, today: date) -> Iterator[Word]:
    """An unknown word has the role `place`, which only the weather has a use for."""
    for pattern, replacement in VOCABULARY["rewrites"].items():
        text = re.sub(expanded(pattern), replacement, text, flags=re.IGNORECASE)
    folded = "".join(each.lower()[0] for each in text)  # keeps its length, unlike str.lower
    sites = [(re.compile(p), m) for each, m in phrases_in(text, site) for p in _patterns(each)]

    @cache  # a long Korean word is tried from each of its syllables
    def longest(at: int) -> Word | None:
        hits = ((pattern.match(folded, at), written) for pattern, written in _our_phrases())
        ours = [(hit.end(), _read(hit, written, today)) for hit, written in hits if hit]
        own = [(hit.end(), m) for p, m in sites if (hit := p.match(folded, at))]
        end = max((each for each, _ in ours + own), default=at)
        tied = ([m for each, m in matches if each == end] for matches in (ours, own))
        return _word(text[at:end], *tied, site=site) if end > at else None

    at = 0
    while start := _START.search(text, at):
        words = _known(text, start.start(), longest) or [_unknown(text, start.start(), longest)]
        at = start.start() + sum(len(word.text) for word in words)
        yield from words


def _known(text: str, at: int, longest: Callable[[int], Word | None]) -> list[Word]:
    """Korean runs several phrases together. Unless all of a word is known, none of it is."""
    words = []
    while word := longest(at):
        words.append(word)
        at += len(word.text)
        if not (text[at - 1].isalnum() and text[at : at + 1].isalnum()):
            return words
    return []


def _unknown(text: str, at: int, longest: Callable[[int], Word | None]) -> Word:
    """It stops before a particle, as in 서울과, but not before the last syllable of 오키나와."""
    name = next(_NEXT.finditer(text, at))[0]
    for cut in range(2, min(len(name), _LONGEST_PLACE)):
        is_closed = (ord(name[cut - 1]) - ord("가")) % 28
        after = CLAUSES["after_a_consonant" if is_closed else "after_a_vowel"]
        is_cut = after.match(text, at + cut) or not is_korean(name[cut - 1])
        if is_cut and is_korean(name[cut]) and _known(text, at + cut, longest):
            name = name[:cut]
            break
    return Word(name, [{"place": name}])


def _word(text: str, ours: list[Meaning], own: list[Meaning], *, site: Site) -> Word:
    """The site's word can be a second reading of one of our nouns, but of nothing else."""
    word = Word(text, ours or own)
    if symbol := [each for each in own if text.isupper() and each.get("is") == text]:
        return Word(text, symbol)  # such as ALL
    ours = [each for each in ours if next(iter(each)) == word.role]
    if word.value in KINDS and any("is" in each for each in own) and not site.has_any(word.value):
        ours = []  # on a site with no trades, “orders” can only mean its workflow
    own = [each for each in own if not (ours and each == {"field": word.value})]  # ours says more
    meanings = ours + own if word.role in ("kind", "field", "of", "filter") else ours
    meanings = list({repr(each): each for each in meanings}.values())
    return Word(text, sorted(meanings, key=lambda each: int(each.get("weak", 0))))


def _read(found: re.Match[str], written: str, today: date) -> Meaning:
    """A date with no year is the latest such date that is not far ahead."""
    said = meaning_of(written, "", *(_SYNONYMS.get(each, each) for each in found.groups("")))
    if "hour" in said:
        hour = int(said["hour"]) % 12 + 12 * (said["half"] == "p") if said["half"] else said["hour"]
        return {"period": f"{hour:0>2}:{said['minute'] or '00'}"}
    if "month" in said:
        name, day, soon = said["month"], said.get("day", ""), today + timedelta(days=16)
        month = int(name) if name.isdigit() else _MONTHS.index(name[:3]) + 1
        year = said.get("year") or soon.year - ((month, int(day or 1)) > (soon.month, soon.day))
        return {"period": f"{year}-{month:02}" + (f"-{day:0>2}" if day else "")}
    return said
