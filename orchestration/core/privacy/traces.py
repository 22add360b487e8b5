"""Finds a person's identifiers in stored text and JSON, and blots them out."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.db.models.lookups import IContains

BLOT = "[erased]"

# Thai, Lao, Burmese, Khmer and the East Asian scripts put no space before or after an address.
_LETTER = r"[^\W_\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ud7ff\uf900-\uffef]"
_JOINER = r"[._+'-]"  # within the name of a mailbox
# An escape such as %3D or \n ends in a letter or digit, but stands for a separator.
_AFTER_ESCAPE = r"(?<=%[0-7][0-9a-f])(?<!%2[7b])|(?<=\\[nrt])"
_ADDRESS_PART = rf"(?:{_LETTER}|{_JOINER}|%)"
_LONGEST_PART = 64


class Traces:
    """An identifier matches in any letter case, but not as part of a longer one."""

    def __init__(
        self,
        identifiers: Iterable[str],
        links: Iterable[str] = (),
        lookalikes: set[str] | None = None,
    ) -> None:
        """`links` are the console's addresses of their work, which stand beside what it is about
        wherever a workflow or plan has listed it. A search adds to `lookalikes` the longer email
        addresses that it comes upon."""
        spellings = {form for each in identifiers for form in (each, quote(each, safe=""))}
        links = set(links)
        # SQLite stores JSON with escapes, and folds the case of ASCII letters only.
        cased = {form for each in spellings for form in (each, each.lower(), each.upper())}
        self._needles = {each.lower() if each.isascii() else each for each in cased}
        self._needles |= {json.dumps(each)[1:-1] for each in self._needles}
        self._needles |= {link.rsplit("/", 3)[0] for link in links}
        patterns = [*map(_whole, sorted(spellings, key=len, reverse=True)), *map(re.escape, links)]
        self._pattern = _any_of(patterns)
        self._addresses = _any_of(map(re.escape, filter(_is_address, spellings)))
        self._lookalikes = set() if lookalikes is None else lookalikes

    def are_in(self, value: Any, *, lists: bool = True) -> bool:
        return any(self._pattern.search(text) for text in _texts(value, lists))

    def search(self, rows: QuerySet[Any], *fields: str, give: str = "pk") -> list[Any]:
        """The column `give` of each row that has a trace in these fields. It takes no lock."""
        likely = Q(pk__in=[])
        for field in fields:
            for needle in self._needles:
                likely |= Q(IContains(Cast(field, TextField()), needle))
        found = rows.filter(likely).order_by().values_list(give, *fields).iterator()
        theirs = set()
        for wanted, *values in found:
            self._lookalikes.update(self._lookalikes_in(values))
            if self.are_in(values):
                theirs.add(wanted)
        return sorted(theirs)

    def blot(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.blot(key): self.blot(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.blot(item) for item in value]
        return self._pattern.sub(BLOT, str(value)) if self.are_in(value) else value

    def _lookalikes_in(self, value: Any) -> Iterator[str]:
        """Only a person can tell whether signup-ann@example.com is about ann@example.com."""
        for text in _texts(value, lists=True):
            for hit in self._addresses.finditer(text):
                if not self._pattern.match(text, hit.start()):
                    before = text[max(hit.start() - _LONGEST_PART, 0) : hit.start()]
                    after = text[hit.end() : hit.end() + _LONGEST_PART]
                    whole = _leading_part(before[::-1])[::-1] + hit[0] + _leading_part(after)
                    yield whole.strip(".'")


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(patterns) or "(?!)", re.IGNORECASE)


def _is_address(identifier: str) -> bool:
    return "@" in identifier or "%40" in identifier


def _leading_part(text: str) -> str:
    found = re.match(f"{_ADDRESS_PART}+", text)
    return found[0] if found else ""


def _whole(identifier: str) -> str:
    if identifier.isdigit():
        before, after = "(?<![0-9])", "(?![0-9])"
    elif _is_address(identifier):
        before = "".join(f"(?<!{_LETTER}{_JOINER * count})" for count in range(3))
        after = rf"(?!(?:(?:-{_LETTER}*){{0,9}}\.)?{_LETTER})"
    else:
        before, after = rf"(?<!{_LETTER})(?<!{_LETTER}\.)", rf"(?!\.?{_LETTER})"
    return f"(?:{before}|{_AFTER_ESCAPE}){re.escape(identifier)}{after}"


def _texts(value: Any, lists: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield key
            yield from _texts(item, lists)
    elif isinstance(value, list):
        for item in value if lists else ():
            yield from _texts(item, lists)
    elif value is not None:
        yield str(value)
