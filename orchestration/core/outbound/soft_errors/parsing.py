"""Reads a body as JSON, HTML or XML, whatever its content type claims."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import Any
from urllib.parse import unquote_plus

NOT_JSON: Any = object()

_SCRIPT_GUARD = re.compile(r"\)\]\}',?|while ?\(1\);|for ?\(;;\);")
_CALLBACK = re.compile(r"(?:/\*\*/ ?)?[\w$.]{1,80}\((\{.*\})\);?", re.DOTALL)
_JSON_START = re.compile(r'(?:\[\s*)?\{\s*"|\[\s*"')
_STRING = re.compile(r'"(?:[^"\\]++|\\.?)*+("|\Z)', re.DOTALL)
_PAIR = re.compile(r"([\w.\[\]-]{1,60})=(.*)")
_PAIR_BREAK = re.compile(r"&|\r?\n| (?=\w{1,60}=)")
_EVENT_LINE = re.compile(r"(?:event|data|id|retry)?:")
_MOST_PAIRS = 60
_MOST_PARTS = 10_000  # tags and texts; a page says what went wrong early
_DEEPEST = 40
_LONGEST_TEXT = 2000
_NEVER_CLOSED = frozenset({"br", "hr", "img", "input"})
_CODE = ("script", "style")


def trim(body: str) -> str:
    return body.lstrip("\ufeff").strip()


def load_json(text: str) -> Any:
    if guard := _SCRIPT_GUARD.match(text):
        text = text[guard.end() :]
    elif call := _CALLBACK.fullmatch(text):
        text = call[1]
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return NOT_JSON


def _integer(digits: str) -> int | float:
    # Python refuses to convert thousands of digits, which takes quadratic time.
    return int(digits) if len(digits) <= 100 else float(digits)


_DECODER = json.JSONDecoder(parse_int=_integer, strict=False)


def is_cut_off_json(text: str) -> bool:
    if not _JSON_START.match(text):
        return False
    outline = _STRING.sub("", text)
    return outline.count("{") + outline.count("[") > outline.count("}") + outline.count("]")


def last_json_line(text: str) -> Any:
    """The last value of newline-delimited JSON."""
    first, last = text.partition("\n")[0], text.rpartition("\n")[2]
    return load_json(last) if isinstance(load_json(first), dict) else NOT_JSON


def last_event(text: str) -> tuple[str, str] | None:
    """The name and data of the last server-sent event that is not an end marker."""
    if not text.startswith(("event:", "data:", "id:", "retry:", ":")):
        return None
    for block in reversed(text.replace("\r\n", "\n").rsplit("\n\n", 4)):
        lines = [line.partition(":") for line in block.split("\n") if _EVENT_LINE.match(line)]
        name = next((value.strip() for field, _, value in lines if field == "event"), "")
        data = "\n".join(value.strip() for field, _, value in lines if field == "data")
        if (name or data) and data != "[DONE]" and name not in ("done", "end", "close", "ping"):
            return name, data
    return None


def load_pairs(text: str) -> dict[str, str] | None:
    """A form-encoded body, or `name=value` pairs apart by spaces or lines."""
    parts = _PAIR_BREAK.split(text, maxsplit=_MOST_PAIRS)[:_MOST_PAIRS]
    pairs = [_PAIR.fullmatch(part) for part in parts if part]
    if not pairs or not all(pairs):
        return None
    return {pair[1]: unquote_plus(pair[2][:2000]) for pair in pairs if pair}


@dataclass
class Element:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    content: list["Element | str"] = field(default_factory=list)

    @property
    def children(self) -> list["Element"]:
        return [part for part in self.content if isinstance(part, Element)]

    @property
    def text(self) -> str:
        parts = (part if isinstance(part, str) else part.text for part in self.content)
        return " ".join(part for part in parts if part)

    def find(self, *tags: str) -> Iterator["Element"]:
        for child in self.children:
            if child.tag in tags:
                yield child
            yield from child.find(*tags)

    def as_data(self) -> Any:
        """The element as JSON would have put it."""
        if not self.attributes and not self.children:
            return self.text
        grouped: dict[str, list[Any]] = {name: [value] for name, value in self.attributes.items()}
        for part in self.content:
            name, value = ("text", part) if isinstance(part, str) else (part.tag, part.as_data())
            grouped.setdefault(name, []).append(value)
        return {name: values[0] if len(values) == 1 else values for name, values in grouped.items()}


class _TreeBuilder(HTMLParser):
    """It forgives bad markup, and expands no declared entity."""

    def __init__(self) -> None:
        super().__init__()
        self.open, self._parts = [Element("")], 0

    def _count(self) -> None:
        self._parts += 1
        if self._parts > _MOST_PARTS:
            raise ValueError("Enough has been read.")

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        element = self._add(tag, attrs)
        if tag not in _NEVER_CLOSED and len(self.open) < _DEEPEST:
            self.open.append(element)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add(tag, attrs)

    def _add(self, tag: str, attrs: list[tuple[str, str | None]]) -> Element:
        self._count()
        attributes = {
            _local(name): value[:_LONGEST_TEXT]
            for name, value in attrs
            if value is not None and not name.startswith(("xmlns", "xsi:", "xml:"))
        }
        self.open[-1].content.append(element := Element(_local(tag), attributes))
        return element

    def handle_endtag(self, tag: str) -> None:
        self._count()
        depths = [depth for depth, element in enumerate(self.open) if element.tag == _local(tag)]
        if depths and depths[-1]:
            del self.open[depths[-1] :]

    def handle_data(self, data: str) -> None:
        self._count()
        if (text := data.strip()) and self.open[-1].tag not in _CODE:
            self.open[-1].content.append(text[:_LONGEST_TEXT])

    def unknown_decl(self, data: str) -> None:
        if data.startswith("CDATA["):
            self.handle_data(html.unescape(data.removeprefix("CDATA[")))


def parse(source: str) -> Element:
    """The start of the document, under a nameless root. Names lose their case and prefix."""
    builder = _TreeBuilder()
    # It is never closed, since that takes quadratic time on unclosed tags; a comment ends the text.
    # It gives up with these errors at a bad `<![` section, or a character number of 4,300 digits.
    with suppress(AssertionError, ValueError):
        builder.feed(source + "<!---->")
    return builder.open[0]


def _local(name: str) -> str:
    return name.rpartition(":")[2].lower()
