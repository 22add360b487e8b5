"""What an evaluation can see, and how much more work it may do."""

from collections.abc import Callable, Hashable, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from typing import Any

from orchestration.core.util.exact_json import ExactNumber
from orchestration.core.util.values import MAX_NESTING
from workflows.language.expressions.values import Unknown

# Work is counted and not timed, so that an expression gives one answer on every machine.
BUDGET = 4_500_000
CHARACTERS_PER_UNIT = 4
Clock = Callable[[], datetime]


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
