"""Fills each `{{ expression }}` in with its value on a run's data."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from orchestration.core.actions import as_json_document
from orchestration.core.errors import Invalid
from orchestration.core.util import exact_json
from orchestration.core.util.values import MEGABYTE, size_exceeds
from orchestration.core.util.words import as_text, describe, shorten
from workflows.language.expressions import grammar, nodes
from workflows.language.expressions.expression import Expression, parse_expression
from workflows.language.expressions.values import Clock, Scope, Unknown
from workflows.language.paths import MISSING, QUOTED, Location

MAX_TEXT_BYTES = 4 * MEGABYTE
_LONGEST_IN_MESSAGE = 200
_BRACE_OR_TEXT = re.compile(rf"{QUOTED}|[{{}}]", re.DOTALL)
# The function that does the same as an `escape`, by what that makes of "<".
_ESCAPING_FUNCTIONS = {"%3C": "url_encode", "&lt;": "escape_html"}


class MissingData(Unknown):
    def __init__(self, paths: tuple[str, ...]) -> None:
        verb = "is" if len(paths) == 1 else "are"
        super().__init__(f"{', '.join(paths)} {verb} missing.", paths=paths, is_missing=True)


@dataclass(frozen=True)
class Malformed:
    """A `{{` that opens no expression."""

    text: str
    problem: str
    fix: str


Part = str | Expression | Malformed


def parts_of(text: str) -> tuple[Part, ...]:
    """The text's plain stretches and its placeholders, in order."""
    return (_remembered_parts if len(text) <= grammar.MAX_LENGTH else _parts)(text)


def sole_expression(text: str) -> Expression | None:
    """The expression of a text that is one placeholder and nothing else."""
    parts = parts_of(text)
    return parts[0] if len(parts) == 1 and isinstance(parts[0], Expression) else None


def is_json_template(text: str) -> bool:
    """Whether it is a JSON object or list, whatever values its placeholders have."""
    pieces = (part if isinstance(part, str) else "null" for part in parts_of(text))
    return exact_json.is_document("".join(pieces))


def change_placeholders(text: str, change: Callable[[str], str]) -> str:
    """`change` is given each placeholder as it is written."""
    scanned = _scan(text)
    return "".join(
        change(piece) if isinstance(part, Expression) else piece for part, piece in scanned
    )


def _parts(text: str) -> tuple[Part, ...]:
    return tuple(part for part, _ in _scan(text))


_remembered_parts = lru_cache(maxsize=4096)(_parts)


def _scan(text: str) -> Iterator[tuple[Part, str]]:
    """Each part, with the piece of the text that it came from."""
    position = 0
    while (start := text.find("{{", position)) >= 0:
        part, end = _placeholder(text, start)
        if isinstance(part, Malformed) and text.startswith("{{{", start):
            # In `{{{ path }}}` the first brace is plain text.
            inner, inner_end = _placeholder(text, start + 1)
            if not isinstance(inner, Malformed):
                start, part, end = start + 1, inner, inner_end
        if start > position:
            yield text[position:start], text[position:start]
        yield part, text[start:end]
        position = end
    if position < len(text):
        yield text[position:], text[position:]


def _placeholder(text: str, start: int) -> tuple[Part, int]:
    """What opens at `start`, and where it ends. Braces in quotes or in an object do not end it."""
    depth, limit = 0, start + 2 * grammar.MAX_LENGTH
    for token in _BRACE_OR_TEXT.finditer(text, start + 2, limit):
        if not depth and text.startswith("}}", token.start()):
            end = token.start() + 2
            try:
                expression = parse_expression(text[start + 2 : end - 2])
            except Invalid as error:
                problem = error.extra.get("problem", error.detail)
                return Malformed(text[start:end], problem, error.extra.get("fix", "")), end
            # `{{ "{{" }}` stands for the braces themselves, which are never escaped.
            return "{{" if expression.root == nodes.Constant("{{") else expression, end
        depth += {"{": 1, "}": -1}.get(token[0], 0)
    return Malformed(text[start:limit], "It is not closed.", "End it with }}."), limit


def render(
    value: Any,
    data: Mapping[str, Any],
    *,
    escape: Callable[[str], str] | None = None,
    clock: Clock | None = None,
    spell: Callable[[Any], str] = as_text,
    no_blanks: bool = False,
) -> Any:
    """The value with every placeholder filled in. What is filled in is not read again.

    Raises Unknown if one has no value: MissingData, with every path, if data is merely absent.
    `spell` turns a value into text. With `no_blanks`, blank text counts as absent.
    """
    renderer = _Renderer(Scope(data, clock), escape, spell, no_blanks)
    rendered = renderer.fill(value)
    if renderer.missing:
        raise MissingData(tuple(renderer.missing))
    return rendered


def render_message(text: str, data: Mapping[str, Any], clock: Clock | None = None) -> str:
    """Text for a person, who needs it most when data is missing."""
    scope = Scope(data, clock)

    def fill(part: Part) -> str:
        if not isinstance(part, Expression):
            return part if isinstance(part, str) else part.text
        try:
            value = part.evaluate_in(scope)
        except Unknown as unknown:
            return f"({unknown.problem})"
        if value is None:
            return f"({part.text} is missing)"
        return shorten(as_text(value), _LONGEST_IN_MESSAGE)

    return "".join(map(fill, parts_of(text)))


def expressions_in(value: Any) -> Iterator[Expression]:
    parts = (part for _, text in texts_in(value) for part in parts_of(text))
    return (part for part in parts if isinstance(part, Expression))


def has_placeholder(value: Any) -> bool:
    return any(expressions_in(value))


def paths_in(value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(path for each in expressions_in(value) for path in each.paths))


def texts_in(value: Any, at: Location = ()) -> Iterator[tuple[Location, str]]:
    """Each text that opens a placeholder, with the keys and indexes that lead to it."""
    return ((at, item) for at, item in walk(value, at) if isinstance(item, str) and "{{" in item)


def keys_with_placeholders(value: Any, at: Location) -> Iterator[Location]:
    return (at for at, _ in walk(value, at) if "{{" in str(at[-1]))


def malformed_placeholder(text: str) -> str | None:
    """The first `{{` that does not hold exactly one path, with what follows it."""
    for part in parts_of(text):
        if isinstance(part, Malformed):
            return shorten("".join(part.text.partition("}}")[:2]), 60)
        if isinstance(part, Expression) and not part.is_path:
            return shorten(f"{{{{ {part.text} }}}}", 60)
    return None


def walk(value: Any, at: Location) -> Iterator[tuple[Location, Any]]:
    yield at, value
    if isinstance(value, Mapping | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from walk(item, (*at, key))


@dataclass
class _Renderer:
    scope: Scope
    escape: Callable[[str], str] | None
    spell: Callable[[Any], str]
    no_blanks: bool
    missing: dict[str, None] = field(default_factory=dict)
    room: int = MAX_TEXT_BYTES  # shared, so that many large texts cannot add up either

    def fill(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: self.fill(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.fill(item) for item in value]
        if not isinstance(value, str) or "{{" not in value:
            return value
        if self.escape is as_json_document:
            return self._fill_json(value)
        if self.escape is None and (alone := sole_expression(value)):
            return self._value_of(alone)
        return "".join(self._use_room(self._text_of(part)) for part in parts_of(value))

    def _fill_json(self, text: str) -> str:
        parts = parts_of(text)
        if not is_json_template(text):
            self.escape = None
            return "".join(self._use_room(self._text_of(part)) for part in parts)
        pieces, is_quoted = [], False
        for part in parts:
            if not isinstance(part, Expression):
                pieces.append(self._text_of(part))
                is_quoted ^= re.sub(r"\\.", "", pieces[-1]).count('"') % 2 == 1
            elif is_quoted:
                pieces.append(self._text_of(part))
            else:
                pieces.append(self._json_of(part))
            self._use_room(pieces[-1])
        return "".join(pieces)

    def _json_of(self, expression: Expression) -> str:
        if (value := self._value_of(expression)) is MISSING:
            return ""
        if size_exceeds(value, MAX_TEXT_BYTES):
            raise _too_large()
        is_written = (
            isinstance(expression.root, nodes.Call) and expression.root.function == "to_json"
        )
        return value if is_written else exact_json.dumps(value)

    def _value_of(self, expression: Expression) -> Any:
        try:
            return expression.evaluate_in(self.scope)
        except Unknown as unknown:
            if not unknown.is_missing:
                raise
            self.missing |= dict.fromkeys(unknown.paths)
            return MISSING

    def _text_of(self, part: Part) -> str:
        if not isinstance(part, Expression):
            return part if isinstance(part, str) else part.text
        found = self._value_of(part)
        if found is None or (self.no_blanks and isinstance(found, str) and not found.strip()):
            if not part.is_path:
                name = shorten(part.text, 100)
                raise Unknown(f"{name} is {describe(found)}", "give it a value", part.paths)
            self.missing[part.text], found = None, MISSING
        if found is MISSING:
            return ""
        if not isinstance(found, str) and size_exceeds(found, MAX_TEXT_BYTES):
            raise _too_large()
        text = self.spell(found)
        return self.escape(text) if self.escape and not self._is_escaped(part) else text

    def _is_escaped(self, expression: Expression) -> bool:
        """Whether its author has already escaped it in the way that is needed here."""
        root = expression.root
        if not isinstance(root, nodes.Call) or self.escape is None:
            return False
        return root.function == _ESCAPING_FUNCTIONS.get(self.escape("<"))

    def _use_room(self, text: str) -> str:
        self.room -= len(text) if text.isascii() else len(text.encode(errors="replace"))
        if self.room < 0:
            raise _too_large()
        return text


def _too_large() -> Invalid:
    limit = MAX_TEXT_BYTES // MEGABYTE
    return Invalid("too_large", f"The filled-in text would pass the limit of {limit} MB.")
