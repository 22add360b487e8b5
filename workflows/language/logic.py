"""What a parsed condition means, in three-valued logic."""

import json
import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from orchestration.core.words import describe, shorten
from workflows.language.paths import MISSING

NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_LONGEST_NUMBER = 400


@dataclass(frozen=True)
class Unknown:
    reason: str


Truth = bool | Unknown
Seen = Mapping[str, Any]


@dataclass(frozen=True)
class Value:
    data: Any
    name: str = ""  # where it came from; empty for a value written in the condition


class Operand(Protocol):
    def value(self, seen: Seen) -> Value | Unknown: ...


class Test(Protocol):
    def truth(self, seen: Seen) -> Truth: ...


@dataclass(frozen=True)
class Constant:
    data: Any

    def value(self, seen: Seen) -> Value | Unknown:
        return Value(self.data)


@dataclass(frozen=True)
class Field:
    path: str

    def value(self, seen: Seen) -> Value | Unknown:
        if seen[self.path] is MISSING:
            return Unknown(f"{self.path} is missing")
        return Value(seen[self.path], self.path)


@dataclass(frozen=True)
class ListOf:
    items: tuple[Operand, ...]

    def value(self, seen: Seen) -> Value | Unknown:
        data = []
        for item in self.items:
            value = item.value(seen)
            if isinstance(value, Unknown):
                return value
            data.append(value.data)
        return Value(data)


@dataclass(frozen=True)
class Conversion:
    to: str  # "number" or "text"
    operand: Operand

    def value(self, seen: Seen) -> Value | Unknown:
        given = self.operand.value(seen)
        if isinstance(given, Unknown):
            return given
        converted = to_number(given.data) if self.to == "number" else _to_text(given.data)
        if converted is None:
            return _objection(given, f"cannot be turned into {_KIND_NAMES[self.to]}")
        return Value(converted, given.name and f"{self.to}({given.name})")


@dataclass(frozen=True)
class Comparison:
    left: Operand
    operator: str
    right: Operand

    def truth(self, seen: Seen) -> Truth:
        left, right = self.left.value(seen), self.right.value(seen)
        if isinstance(left, Unknown):
            return left
        if isinstance(right, Unknown):
            return right
        return _OPERATORS[self.operator](left, right)


@dataclass(frozen=True)
class IsTrue:
    operand: Operand

    def truth(self, seen: Seen) -> Truth:
        value = self.operand.value(seen)
        if isinstance(value, Unknown):
            return value
        if isinstance(value.data, bool):
            return value.data
        return _objection(value, "is neither true nor false")


@dataclass(frozen=True)
class IsEmpty:
    operand: Operand

    def truth(self, seen: Seen) -> Truth:
        value = self.operand.value(seen)
        return value if isinstance(value, Unknown) else is_empty(value.data)


def is_empty(data: Any) -> bool:
    return not data.strip() if isinstance(data, str) else data in (None, [], {})


@dataclass(frozen=True)
class IsMissing:
    path: str

    def truth(self, seen: Seen) -> Truth:
        return seen[self.path] is MISSING


@dataclass(frozen=True)
class Not:
    test: Test

    def truth(self, seen: Seen) -> Truth:
        return _negated(self.test.truth(seen))


@dataclass(frozen=True)
class Junction:
    """`or` is decided by one true test, `and` by one false test."""

    decided_by: bool
    tests: tuple[Test, ...]

    def truth(self, seen: Seen) -> Truth:
        return _joined((test.truth(seen) for test in self.tests), decided_by=self.decided_by)


def to_number(data: Any) -> int | float | None:
    if isinstance(data, int | float):
        return None if isinstance(data, bool) else data
    text = data.strip() if isinstance(data, str) else ""
    if len(text) > _LONGEST_NUMBER or not re.fullmatch(NUMBER, text):
        return None
    if not math.isfinite(float(text)):
        return None
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def _to_text(data: Any) -> str | None:
    if isinstance(data, str):
        return data
    return json.dumps(data) if isinstance(data, int | float) else None


_KINDS = {bool: "boolean", int: "number", float: "number", str: "text", list: "list"}
_KIND_NAMES = {"number": "a number", "text": "text"}


def _kind(data: Any) -> str:
    if data is None:
        return "null"
    return next((kind for type_, kind in _KINDS.items() if isinstance(data, type_)), "object")


def _in_words(data: Any) -> str:
    if isinstance(data, str):
        return f'the text "{shorten(data, 60)}"'
    return f"the number {describe(data)}" if _kind(data) == "number" else describe(data)


def _objection(value: Value, fault: str) -> Unknown:
    words = _in_words(value.data)
    return Unknown(f"{value.name} is {words}, which {fault}" if value.name else f"{words} {fault}")


def _mismatch(left: Value, right: Value) -> Unknown:
    if right.name and not left.name:
        left, right = right, left
    other = f"{_in_words(right.data)} in {right.name}" if right.name else _in_words(right.data)
    return _objection(left, f"cannot be compared with {other}")


def _negated(truth: Truth) -> Truth:
    return truth if isinstance(truth, Unknown) else not truth


def _joined(truths: Iterable[Truth], *, decided_by: bool) -> Truth:
    unknown = None
    for truth in truths:
        if truth is decided_by:
            return decided_by
        if unknown is None and isinstance(truth, Unknown):
            unknown = truth
    return unknown or not decided_by


def _same(left: Any, right: Any) -> bool:
    """Python holds that True == 1, inside lists too."""
    if _kind(left) != _kind(right):
        return False
    if isinstance(left, list):
        return len(left) == len(right) and all(map(_same, left, right))
    if isinstance(left, dict):
        return left.keys() == right.keys() and all(_same(left[key], right[key]) for key in left)
    return bool(left == right)


def _equal(left: Value, right: Value) -> Truth:
    if left.data is None or _kind(left.data) != _kind(right.data):
        return _mismatch(left, right)
    return _same(left.data, right.data)


def _among(kinds: set[str], test: Callable[[Any, Any], bool]) -> Callable[[Value, Value], Truth]:
    def compare(left: Value, right: Value) -> Truth:
        if _kind(left.data) not in kinds or _kind(left.data) != _kind(right.data):
            return _mismatch(left, right)
        return test(left.data, right.data)

    return compare


def _contains(whole: Value, part: Value) -> Truth:
    if isinstance(whole.data, list) and part.data is not None:
        name = whole.name and f"an item of {whole.name}"
        return _joined((_equal(Value(item, name), part) for item in whole.data), decided_by=True)
    if isinstance(whole.data, str | dict) and isinstance(part.data, str):
        return part.data in whole.data
    return _mismatch(whole, part)


_OPERATORS: dict[str, Callable[[Value, Value], Truth]] = {
    "=": _equal,
    "==": _equal,
    "!=": lambda left, right: _negated(_equal(left, right)),
    "<": _among({"number", "text"}, operator.lt),
    "<=": _among({"number", "text"}, operator.le),
    ">": _among({"number", "text"}, operator.gt),
    ">=": _among({"number", "text"}, operator.ge),
    "contains": _contains,
    "starts with": _among({"text"}, str.startswith),
}
