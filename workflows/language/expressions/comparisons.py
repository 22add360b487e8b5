"""How expressions compare values: numbers by value, and RFC 3339 times as exact instants."""

import math
import operator
import re
from collections.abc import Callable, Hashable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from workflows.language.expressions.numbers import UNROUNDED, Number, require_number
from workflows.language.expressions.values import Scope, kind_of

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECOND = timedelta(seconds=1)
_TIME = re.compile(
    r"(\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d)(\.\d{1,20})?(?:[Zz]|([-+]\d\d:[0-5]\d))", re.ASCII
)
_ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_TEXT_TESTS: dict[str, Callable[[str, str], bool]] = {
    "starts with": str.startswith,
    "ends with": str.endswith,
}
_EQUATABLE = {"number", "text", "boolean", "list", "object"}
_TIME_COST = 16


def read_instant(text: str) -> Number | None:
    found = _TIME.fullmatch(text)
    if found is None:
        return None
    try:
        moment = datetime.fromisoformat(found[1] + (found[3] or "Z")).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
    seconds = (moment - _EPOCH) // _SECOND
    return UNROUNDED.add(seconds, Decimal(found[2])) if found[2] else seconds


def write_instant(seconds: Number) -> str:
    """In UTC, with a fraction only if there is one. Past the year 9999 it is an OverflowError."""
    whole = math.floor(seconds)
    fraction = f"{UNROUNDED.subtract(seconds, whole):f}"[1:22].rstrip("0").rstrip(".")
    return f"{(_EPOCH + whole * _SECOND).isoformat().removesuffix('+00:00')}{fraction}Z"


def as_instant(moment: datetime) -> Decimal:
    return UNROUNDED.scaleb((moment - _EPOCH) // timedelta(microseconds=1), -6)


def as_datetime(seconds: Number) -> datetime:
    return _EPOCH + timedelta(microseconds=math.floor(UNROUNDED.scaleb(seconds, 6)))


class Mismatch(Exception):
    """Two values that cannot be compared. With `is_item`, the left is an item of a list."""

    def __init__(self, left: Any, right: Any, *, is_item: bool = False) -> None:
        self.left, self.right, self.is_item = left, right, is_item


def comparable_kinds(sign: str) -> set[str]:
    """What a comparison other than `contains` takes. Both sides must be of one kind."""
    if sign in _TEXT_TESTS:
        return {"text"}
    return {"number", "text"} if sign in _ORDERINGS else _EQUATABLE


def compare(left: Any, sign: str, right: Any, scope: Scope) -> bool:
    if sign == "contains":
        return _contains(left, right, scope)
    kind = kind_of(left)
    if kind != kind_of(right) or kind not in comparable_kinds(sign):
        raise Mismatch(left, right)
    if sign in _TEXT_TESTS:
        scope.spend_on_text(len(right))
        return _TEXT_TESTS[sign](left, right)
    left, right = _comparable(kind, left, right, scope)
    if sign in _ORDERINGS:
        return _ORDERINGS[sign](left, right)
    return bool(left == right) != (sign == "!=")


def _comparable(kind: str, left: Any, right: Any, scope: Scope) -> tuple[Any, Any]:
    if kind == "number":
        return require_number(left), require_number(right)
    if kind != "text":
        return identity(left, scope), identity(right, scope)
    scope.spend_on_text(min(len(left), len(right)))
    if (first := read_instant(left)) is None:
        return left, right
    scope.spend(2 * _TIME_COST)
    second = read_instant(right)
    return (left, right) if second is None else (first, second)


def _contains(whole: Any, part: Any, scope: Scope) -> bool:
    if isinstance(whole, str | dict) and isinstance(part, str):
        scope.spend_on_text(len(whole) if isinstance(whole, str) else len(part))
        return part in whole
    if not isinstance(whole, list) or part is None:
        raise Mismatch(whole, part)
    kind, kinds = kind_of(part), set(map(type, whole))
    scope.spend(len(whole) // 4)
    if kinds == {type(part)} and (type(part) is int or _is_plain_text(part)):
        return part in whole
    scope.spend(2 * len(whole))
    wanted = identity(part, scope)
    if any(kind_of(item) == kind and identity(item, scope) == wanted for item in whole):
        return True
    for item in whole:
        if kind_of(item) != kind:
            raise Mismatch(item, part, is_item=True)
    return False


def _is_plain_text(part: Any) -> bool:
    return isinstance(part, str) and len(part) < 1000 and read_instant(part) is None


def identity(value: Any, scope: Scope) -> Hashable:
    """Equal exactly when the values are. Python alone would hold that true equals 1."""
    kind = kind_of(value)
    scope.spend(5)
    if kind == "list":
        return kind, tuple(identity(item, scope) for item in value)
    if kind == "object":
        return kind, frozenset((key, identity(item, scope)) for key, item in value.items())
    if kind == "text":
        scope.spend_on_text(len(value))
        if (instant := read_instant(value)) is None:
            return kind, value
        scope.spend(_TIME_COST)
        kind, value = "time", instant
    elif kind != "number":
        return kind, value
    # As text, because the hashes of numbers are easily made to collide.
    return kind, str(UNROUNDED.normalize(require_number(value) or 0))


def sort_key(value: Any, scope: Scope) -> Any:
    """For a number or a text. A time sorts among other texts as its spelling in UTC does."""
    if not isinstance(value, str):
        return require_number(value)
    scope.spend_on_text(len(value))
    if (instant := read_instant(value)) is None:
        return value
    scope.spend(2 * _TIME_COST)
    return write_instant(instant).removesuffix("Z")
