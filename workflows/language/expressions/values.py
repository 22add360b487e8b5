"""The kinds of value in expressions, and the data and work budget of one evaluation."""

from collections.abc import Callable, Collection, Hashable, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from typing import Any

from orchestration.core.util.exact_json import ExactNumber
from orchestration.core.util.values import MAX_NESTING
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
# Work is counted and not timed, so that an expression gives one answer on every machine.
BUDGET = 4_500_000
CHARACTERS_PER_UNIT = 4
Clock = Callable[[], datetime]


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


class OverBudget(Unknown):
    def __init__(self) -> None:
        super().__init__(
            "it needs more work or room than one evaluation may use",
            "work on smaller lists, or split the work over several steps",
        )


class Scope:
    def __init__(self, data: Mapping[str, Any], clock: Clock | None = None) -> None:
        self.names = dict(data)  # the roots, and the variables of the comprehensions under way
        self._clock = clock
        self._left = BUDGET
        self._paid: set[Hashable] = set()

    @cached_property
    def now(self) -> datetime:
        return self._clock() if self._clock else datetime.now(UTC)

    def spend(self, units: int) -> None:
        self._left -= units
        if self._left < 0:
            raise OverBudget

    def spend_once(self, purpose: Hashable, units: int) -> None:
        """For work whose result is cached, such as compiling a pattern."""
        if purpose not in self._paid:
            self._paid.add(purpose)
            self.spend(units)

    def spend_on_text(self, characters: int) -> None:
        self.spend(characters // CHARACTERS_PER_UNIT)

    def as_json(self, value: Any, depth: int = 0) -> Any:
        """The value as data that can be stored. Each part costs, however often it is shared."""
        if isinstance(value, str):
            self.spend_on_text(len(value))
            return value
        if not isinstance(value, list | dict):
            if isinstance(value, Decimal):
                self.spend(6)
                return ExactNumber(value)
            return value
        if depth >= MAX_NESTING:
            raise Unknown(f"its value is nested deeper than the limit of {MAX_NESTING} levels")
        self.spend(4 + 3 * len(value))
        if isinstance(value, list):
            return [self.as_json(item, depth + 1) for item in value]
        self.spend_on_text(sum(map(len, value)))
        return {key: self.as_json(item, depth + 1) for key, item in value.items()}
