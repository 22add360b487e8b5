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


class Traces:
    """An identifier matches in any letter case, but not as part of a longer one."""

    def __init__(self, identifiers: Iterable[str], links: Iterable[str] = ()) -> None:
        """`links` are the console's addresses of their work, which stand beside what it is about
        wherever a workflow or plan has listed it."""
        spellings = {form for each in identifiers for form in (each, quote(each, safe=""))}
        links = set(links)
        # SQLite stores JSON with escapes, and folds the case of ASCII letters only.
        cased = {form for each in spellings for form in (each, each.lower(), each.upper())}
        self._needles = {each.lower() if each.isascii() else each for each in cased}
        self._needles |= {json.dumps(each)[1:-1] for each in self._needles}
        self._needles |= {link.rsplit("/", 3)[0] for link in links}
        patterns = [*map(_whole, sorted(spellings, key=len, reverse=True)), *map(re.escape, links)]
        self._pattern = re.compile("|".join(patterns) or "(?!)", re.IGNORECASE)

    def are_in(self, value: Any, *, lists: bool = True) -> bool:
        return any(self._pattern.search(text) for text in _texts(value, lists))

    def search(self, rows: QuerySet[Any], *fields: str, give: str = "pk") -> list[Any]:
        """The column `give` of each row that has a trace in these fields. It takes no lock."""
        likely = Q(pk__in=[])
        for field in fields:
            for needle in self._needles:
                likely |= Q(IContains(Cast(field, TextField()), needle))
        found = rows.filter(likely).order_by().values_list(give, *fields).iterator()
        return sorted({wanted for wanted, *values in found if self.are_in(values)})

    def blot(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.blot(key): self.blot(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.blot(item) for item in value]
        return self._pattern.sub(BLOT, str(value)) if self.are_in(value) else value


def _whole(identifier: str) -> str:
    if identifier.isdigit():
        return f"(?<![0-9]){identifier}(?![0-9])"
    letter = r"[^\W_]"
    return rf"(?<!{letter})(?<!{letter}\.){re.escape(identifier)}(?!\.?{letter})"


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
