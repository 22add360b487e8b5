"""The kinds of value that an expression handles, and the two ways in which it can lack one."""

from collections.abc import Collection
from decimal import Decimal
from typing import Any

from orchestration.core.util.exact_json import ExactNumber
from orchestration.core.util.words import describe, shorten

KIND_NAMES = {
    "number": "a number",
    "text": "text",
    "boolean": "true or false",
    "list": "a list",
    "object": "an object",
    "null": "null",
}
_KINDS: dict[type, str] = {
    bool: "boolean",
    int: "number",
    Decimal: "number",
    ExactNumber: "number",
    float: "number",
    str: "text",
    list: "list",
    type(None): "null",
}


class Unknown(Exception):
    """An expression has no value. `paths` holds the data that a person could change to mend it."""

    def __init__(
        self, problem: str, mend: str = "", paths: tuple[str, ...] = (), *, is_missing: bool = False
    ) -> None:
        super().__init__(problem)
        self.problem, self.mend, self.paths = problem, mend, paths
        self.is_missing = is_missing  # the paths are absent, and nothing else is wrong

    def __str__(self) -> str:
        return f"{self.problem}; {self.mend}" if self.mend else self.problem

    @property
    def sentence(self) -> str:
        """With a mark at its end."""
        return str(self) if str(self).endswith((".", "?")) else f"{self}."


class BadValue(Exception):
    """A value that an operator or a function cannot use. The caller knows what to call it.

    `fault` follows "which", as in "is not a number". In `mend`, {} stands for the value's name.
    `index` says which item of a list is at fault.
    """

    def __init__(self, fault: str, mend: str = "", index: int | None = None) -> None:
        super().__init__(fault)
        self.fault, self.mend, self.index = fault, mend, index


def kind_of(value: Any) -> str:
    if kind := _KINDS.get(type(value)):
        return kind
    return next((kind for base, kind in _KINDS.items() if isinstance(value, base)), "object")


def name_kinds(kinds: Collection[str]) -> str:
    return " or ".join(name for kind, name in KIND_NAMES.items() if kind in kinds)


def in_words(value: Any) -> str:
    if isinstance(value, str):
        return f'the text "{shorten(value, 60)}"'
    if isinstance(value, Decimal):
        return f"the number {shorten(f'{value:f}', 120)}"
    return f"the number {describe(value)}" if kind_of(value) == "number" else describe(value)


def objection(name: str, value: Any, fault: str) -> str:
    """Says what is wrong with a value. One that is written out in the expression has no name."""
    words = in_words(value)
    return f"{name} is {words}, which {fault}" if name else f"{words} {fault}"


def is_empty(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else value in (None, [], {})
