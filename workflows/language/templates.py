"""Fills `{{ path }}` in with run data."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from orchestration.core.errors import Invalid
from orchestration.core.values import MEGABYTE, size_exceeds
from orchestration.core.words import as_text, shorten
from workflows.language.paths import MISSING, PATH, Location, lookup

MAX_TEXT_BYTES = 4 * MEGABYTE
_LONGEST_IN_MESSAGE = 200

# `{{ "{{" }}` stands for the braces themselves, and has no path.
_PLACEHOLDER = re.compile(rf"""\{{\{{\s*(?:(?P<path>{PATH})|"\{{\{{"|'\{{\{{')\s*\}}\}}""")


class MissingData(Exception):
    def __init__(self, paths: tuple[str, ...]) -> None:
        super().__init__(paths)
        self.paths = paths

    def __str__(self) -> str:
        return f"{', '.join(self.paths)} {'is' if len(self.paths) == 1 else 'are'} missing."


def render(
    value: Any, data: Mapping[str, Any], *, escape: Callable[[str], str] | None = None
) -> Any:
    """The value with every placeholder filled in. What is filled in is not read again."""
    renderer = _Renderer(data, escape)
    rendered = renderer.fill(value)
    if renderer.missing:
        raise MissingData(tuple(renderer.missing))
    return rendered


def render_message(text: str, data: Mapping[str, Any]) -> str:
    """Text for a person, who needs it most when data is missing."""

    def fill(placeholder: re.Match[str]) -> str:
        path = placeholder["path"]
        if path is None:
            return "{{"
        try:
            value = lookup(data, path)
        except Invalid:
            value = MISSING
        if value is MISSING or value is None:
            return f"({path} is missing)"
        return shorten(as_text(value), _LONGEST_IN_MESSAGE)

    return _PLACEHOLDER.sub(fill, text)


def paths_in(value: Any) -> tuple[str, ...]:
    found = (each["path"] for _, text in texts_in(value) for each in _PLACEHOLDER.finditer(text))
    return tuple(dict.fromkeys(filter(None, found)))


def texts_in(value: Any, at: Location = ()) -> Iterator[tuple[Location, str]]:
    """Each text that opens a placeholder, with the keys and indexes that lead to it."""
    return ((at, item) for at, item in walk(value, at) if isinstance(item, str) and "{{" in item)


def keys_with_placeholders(value: Any, at: Location) -> Iterator[Location]:
    return (at for at, _ in walk(value, at) if "{{" in str(at[-1]))


def malformed_placeholder(text: str) -> str | None:
    """The first `{{` that does not hold exactly one path, with what follows it."""
    position = text.find("{{")
    while position >= 0:
        # In `{{{ path }}}` the first brace is plain text.
        found = _PLACEHOLDER.match(text, position) or _PLACEHOLDER.match(text, position + 1)
        if not found:
            inside, closing, _ = text[position:].partition("}}")
            return shorten(inside + closing, 60)
        position = text.find("{{", found.end())
    return None


def walk(value: Any, at: Location) -> Iterator[tuple[Location, Any]]:
    yield at, value
    if isinstance(value, Mapping | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from walk(item, (*at, key))


class _Renderer:
    def __init__(self, data: Mapping[str, Any], escape: Callable[[str], str] | None) -> None:
        self.data = data
        self.escape = escape
        self.missing: dict[str, None] = {}
        self.room = MAX_TEXT_BYTES  # shared, so that many large texts cannot add up either

    def fill(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: self.fill(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.fill(item) for item in value]
        if not isinstance(value, str) or "{{" not in value:
            return value
        alone = _PLACEHOLDER.fullmatch(value)
        if alone and alone["path"] and self.escape is None:
            found = lookup(self.data, alone["path"])
            if found is MISSING:
                self.missing[alone["path"]] = None
            return found
        self._use_room(_PLACEHOLDER.sub("", value))
        return _PLACEHOLDER.sub(self._text_for, value)

    def _text_for(self, placeholder: re.Match[str]) -> str:
        path = placeholder["path"]
        if path is None:
            return "{{"
        found = lookup(self.data, path)
        if found is MISSING or found is None:
            self.missing[path] = None
            return ""
        if not isinstance(found, str) and size_exceeds(found, MAX_TEXT_BYTES):
            raise _too_large()
        text = as_text(found)
        return self._use_room(self.escape(text) if self.escape else text)

    def _use_room(self, text: str) -> str:
        self.room -= len(text) if text.isascii() else len(text.encode(errors="replace"))
        if self.room < 0:
            raise _too_large()
        return text


def _too_large() -> Invalid:
    limit = MAX_TEXT_BYTES // MEGABYTE
    return Invalid("too_large", f"The filled-in text would pass the limit of {limit} MB.")
