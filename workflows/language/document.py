"""A file as plain JSON data that remembers the line of every value."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from orchestration.core.errors import Invalid
from orchestration.core.util.exact_json import ExactNumber
from orchestration.core.util.values import MEGABYTE, make_storable, require_storable
from orchestration.core.util.words import shorten
from workflows.language.findings import Unusable
from workflows.language.parser import QUOTE_THE_PLACEHOLDER, Event, Kind, read_events
from workflows.language.paths import Location
from workflows.language.spelling import code

MAX_SOURCE_BYTES = MEGABYTE
TOO_LARGE = f"The file is larger than the limit of {MAX_SOURCE_BYTES // MEGABYTE} MB."
SPLIT_IT = "Split it into several workflows."

_WORDS: dict[str, bool | None] = {"true": True, "false": False, "null": None, "~": None, "": None}
# 007, +4930123 and 0x1F stay text: as numbers they would lose what was written.
_NUMBER = re.compile(r"-?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(?:inf|nan)", re.IGNORECASE)


@dataclass(frozen=True)
class Flaw:
    at: Location
    line: int
    message: str
    fix: str


@dataclass
class Document:
    value: Any = None
    lines: dict[Location, int] = field(default_factory=dict)
    # As typed, for numbers and booleans: `next: 1.10` names the step "1.10".
    spellings: dict[Location, str] = field(default_factory=dict)
    flaws: list[Flaw] = field(default_factory=list)
    # Values that could not be read. Whatever else seems wrong with them is an echo.
    lost: set[Location] = field(default_factory=set)

    def line_of(self, at: Location) -> int:
        while at and at not in self.lines:
            at = at[:-1]
        return self.lines.get(at, 1)

    def is_lost(self, at: Location) -> bool:
        return any(at[:length] in self.lost for length in range(len(at) + 1))


def read_document(source: str) -> Document:
    """Raises Unusable if there is nothing to look at; lesser faults become the document's flaws."""
    if len(source) > MAX_SOURCE_BYTES or len(source.encode(errors="replace")) > MAX_SOURCE_BYTES:
        raise Unusable("invalid", 1, TOO_LARGE, SPLIT_IT)
    text = source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return _Composer(iter(read_events(text))).compose()


def _field_name(at: Location) -> str:
    return code(".".join(map(str, at))) if at else "The file"


class _Composer:
    """It may recurse, because the events are known to be within the nesting limit."""

    def __init__(self, events: Iterator[Event]) -> None:
        self.events = events
        self.document = Document()

    def compose(self) -> Document:
        # A stray `---` makes an empty document, which does no harm.
        roots = (event for event in self.events if event.kind is not Kind.BARE or event.text)
        if first := next(roots, None):
            self.document.lines[()] = first.line
            self.document.value = self._value(first, ())
        if second := next(roots, None):
            message = "The file holds more than one YAML document."
            self._flaw((), second, message, "Put each workflow in a file of its own.")
        return self.document

    def _value(self, event: Event, at: Location) -> Any:
        self._refuse_extensions(event, at)
        if event.kind is Kind.MAPPING:
            return self._mapping(at)
        if event.kind is Kind.LIST:
            items: list[Any] = []
            for item in self._children():
                self.document.lines[(*at, len(items))] = item.line
                items.append(self._value(item, (*at, len(items))))
            return items
        if event.kind is Kind.BARE:
            return self._bare(event, at)
        if event.kind is Kind.ALIAS:
            self.document.lost.add(at)
        return self._text(event, at)

    def _children(self) -> Iterator[Event]:
        while (event := next(self.events)).kind is not Kind.CLOSE:
            yield event

    def _skip(self, event: Event) -> None:
        if event.kind in (Kind.MAPPING, Kind.LIST):
            for child in self._children():
                self._skip(child)

    def _mapping(self, at: Location) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for event in self._children():
            key = self._key(event, at)
            if key is None:
                self.document.lost.add(at)
                self._skip(next(self.events))
            elif key in mapping:
                first = self.document.lines[(*at, key)]
                message = f"Duplicate key {code(key)}: it is also on line {first}."
                self._flaw((*at, key), event, message, "Rename or remove one of the two.")
                self._skip(next(self.events))
            else:
                self.document.lines[(*at, key)] = event.line
                mapping[key] = self._value(next(self.events), (*at, key))
        return mapping

    def _key(self, event: Event, at: Location) -> str | None:
        self._refuse_extensions(event, at)
        if event.kind is Kind.BARE and event.text == "<<":
            message = "YAML merge keys (<<) and aliases are not allowed."
            self._flaw(at, event, message, "Write the keys out in full.")
        elif event.kind in (Kind.BARE, Kind.TEXT):
            return self._text(event, at, is_key=True)
        elif event.kind is Kind.MAPPING:
            message = f"{_field_name(at)} has {{{{ }}}} with no quotes, so YAML misreads it."
            self._flaw(at, event, message, QUOTE_THE_PLACEHOLDER)
        elif event.kind is Kind.LIST:
            self._flaw(at, event, "A list cannot be a key.", "Put the key in quotes.")
        self._skip(event)
        return None

    def _bare(self, event: Event, at: Location) -> Any:
        text = event.text
        if text.lower() in _WORDS:
            self.document.spellings[at] = text
            return _WORDS[text.lower()]
        is_number = _NUMBER.fullmatch(text)
        if is_number and math.isfinite(float(text)):
            self.document.spellings[at] = text
            with suppress(ValueError):  # it has hundreds of places
                return int(text) if text.lstrip("-").isdigit() else ExactNumber(text)
        if is_number or _NOT_FINITE.fullmatch(text):
            message = f"{_field_name(at)} is NaN, Infinity or too long a number to store."
            self._flaw(at, event, message, "Use an ordinary number, or put it in quotes.")
            self.document.lost.add(at)
        return self._text(event, at)

    def _text(self, event: Event, at: Location, *, is_key: bool = False) -> str:
        text = event.text
        if text.isprintable():
            return text
        # YAML leaves the two halves of an escaped emoji apart.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        try:
            require_storable(text, f"A key in {_field_name(at)}" if is_key else _field_name(at))
        except Invalid as error:
            self._flaw(at, event, error.detail, "Delete that character.")
            text, _ = make_storable(text)
        return text

    def _refuse_extensions(self, event: Event, at: Location) -> None:
        if event.kind is Kind.ALIAS:
            message = f"YAML aliases (*{shorten(str(event.anchor), 40)}) are not allowed."
            fix = "Write the value out in full. If it is text that starts with *, put it in quotes."
            self._flaw(at, event, message, fix)
        elif event.anchor:
            message = f"YAML anchors (&{shorten(event.anchor, 40)}) are not allowed."
            self._flaw(at, event, message, "Remove it, or put the value in quotes if it is text.")
        if event.tag:
            message = f"YAML tags ({shorten(event.tag, 60)!r}) are not allowed."
            self._flaw(at, event, message, "Remove it, or put the value in quotes if it is text.")
            self.document.lost.add(at)

    def _flaw(self, at: Location, event: Event, message: str, fix: str) -> None:
        self.document.flaws.append(Flaw(at, event.line, message, fix))
