"""Expression functions for text."""

from functools import lru_cache
from typing import Annotated, Any

import re2

from workflows.language.expressions.functions.registry import (
    PRINTABLE,
    Accepts,
    Printable,
    register,
)
from workflows.language.expressions.values import BadValue, Scope
from workflows.language.paths import MISSING

MAX_PATTERN_LENGTH = 1000


@lru_cache(maxsize=256)
def _compile(pattern: str) -> Any:
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise BadValue(f"is longer than a pattern's limit of {MAX_PATTERN_LENGTH:,} characters")
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        said = error.args[0].decode(errors="replace")
        mend = "use RE2's syntax, which has no look-around and no back-references"
        raise BadValue(f"is not a pattern ({said[:80]})", mend) from None


def _filled(text: str) -> str:
    if not text:
        raise BadValue("is empty")
    return text


Pattern = Annotated[Any, Accepts(("text",), _compile)]
Filled = Annotated[str, Accepts(("text",), _filled)]


@register("Text", "text(19.90)")
def text(x: Printable) -> str:
    """A number, true or false as text."""
    return x


@register("Text", "lower('Ada')")
def lower(text: str) -> str:
    """The text in small letters."""
    return text.lower()


@register("Text", "upper('eur')")
def upper(text: str) -> str:
    """The text in capitals."""
    return text.upper()


@register("Text", "trim('  tea ')")
def trim(text: str) -> str:
    """The text without the blank space at its ends."""
    return text.strip()


@register("Text", "length('tea')", item_cost=0)
def length(x: Annotated[Any, Accepts(("text", "list", "object"))]) -> int:
    """How many characters a text has, how many items a list has, or how many keys an object has."""
    return len(x)


@register("Text", "split('a,b', ',')")
def split(scope: Scope, text: str, by: Filled) -> list[str]:
    """The pieces of the text between each `by`."""
    scope.spend(text.count(by))
    return text.split(by)


@register("Text", "join(['a', 'b'], ', ')", item_cost=4)
def join(
    scope: Scope, list_: Annotated[list[str], Accepts(("list",), items=PRINTABLE)], by: str
) -> str:
    """One text from a list of texts or numbers, with `by` between them."""
    scope.spend_on_text(sum(map(len, list_)) + len(by) * len(list_))
    return by.join(list_)


@register("Text", "replace('a.b', '.', '-')")
def replace(scope: Scope, text: str, old: Filled, new: str) -> str:
    """The text with each `old` changed to `new`. Neither is a pattern."""
    scope.spend_on_text(text.count(old) * len(new))
    return text.replace(old, new)


@register("Text", "slice('invoice', 0, 3)", item_cost=0)
def slice_(
    scope: Scope, x: Annotated[Any, Accepts(("text", "list"))], from_: int, to: int = 10**18
) -> Any:
    """The part of a text or a list from `from` up to, but without, `to`.

    The first position is 0, and negative positions count from the end.
    """
    part = x[from_:to]
    scope.spend_on_text(len(part))
    return part


@register("Text", "matches('INV-20931', '^INV-[0-9]+$')", cost=30)
def matches(scope: Scope, text: str, pattern: Pattern) -> bool:
    """Whether the pattern matches anywhere in the text."""
    return _search(scope, text, pattern) is not None


@register("Text", "extract('Re: INV-20931', 'INV-([0-9]+)')", cost=45)
def extract(scope: Scope, text: str, pattern: Pattern) -> str:
    """The pattern's first group, or else its whole match. It is missing if nothing matches."""
    found = _search(scope, text, pattern)
    part = found.group(1 if pattern.groups else 0) if found else None
    return MISSING if part is None else part  # type: ignore[return-value]


def _search(scope: Scope, text: str, pattern: Any) -> Any:
    scope.spend_once(pattern.pattern, 200 + 3 * pattern.programsize)
    scope.spend(len(text) * pattern.programsize // 100)
    return pattern.search(text)
