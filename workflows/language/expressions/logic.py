"""The nodes of a parsed expression that are true, false or unknown: and, or, not and tests."""

from dataclasses import dataclass
from typing import Any

from orchestration.core.util.words import shorten
from workflows.language.expressions.comparisons import Mismatch, compare
from workflows.language.expressions.nodes import Node
from workflows.language.expressions.numbers import read_number
from workflows.language.expressions.values import (
    OverBudget,
    Scope,
    Unknown,
    in_words,
    is_empty,
    kind_of,
    objection,
)
from workflows.language.paths import MISSING


class Test(Node):
    """Its value, if it has one, is true or false."""


@dataclass(frozen=True)
class Comparison(Test):
    left: Node
    sign: str  # `a in b` is held as `b contains a`
    right: Node

    def children(self) -> tuple[Node, ...]:
        return self.left, self.right

    def evaluate(self, scope: Scope) -> Any:
        try:
            return compare(self.left.evaluate(scope), self.sign, self.right.evaluate(scope), scope)
        except Mismatch as mismatch:
            raise self._explain(mismatch) from None

    def _explain(self, mismatch: Mismatch) -> Unknown:
        left = self.left.name
        sides = [
            (f"an item of {left}" if left and mismatch.is_item else left, mismatch.left),
            (self.right.name, mismatch.right),
        ]
        (name, value), (other_name, other) = sorted(sides, key=lambda side: not side[0])
        against = f"{in_words(other)} in {other_name}" if other_name else in_words(other)
        is_numeric = isinstance(value, str) and read_number(value) is not None
        can_convert = name and is_numeric and kind_of(other) == "number" and not mismatch.is_item
        mend = f"write number({name})" if can_convert else ""
        if self.sign == "contains" and (kind_of(mismatch.left), kind_of(mismatch.right)) == (
            "object",
            "number",
        ):
            mend = f"keys are text, so write text({shorten(self.right.source, 100)})"
        return Unknown(
            objection(name, value, f"cannot be compared with {against}"), mend, self.paths
        )


@dataclass(frozen=True)
class _Unary(Test):
    operand: Node

    def children(self) -> tuple[Node, ...]:
        return (self.operand,)


class IsEmpty(_Unary):
    def evaluate(self, scope: Scope) -> Any:
        value = self.operand.evaluate(scope)
        if isinstance(value, str):
            scope.spend_on_text(len(value))
        return is_empty(value)


class IsMissing(_Unary):
    def evaluate(self, scope: Scope) -> Any:
        return self.operand.find(scope) is MISSING


class Not(_Unary):
    def evaluate(self, scope: Scope) -> Any:
        return not self.operand.truth(scope)


@dataclass(frozen=True)
class Junction(Test):
    """`or` is decided by one true test, and `and` by one false test, even beside an unknown one."""

    decided_by: bool
    tests: tuple[Node, ...]

    def children(self) -> tuple[Node, ...]:
        return self.tests

    def evaluate(self, scope: Scope) -> Any:
        first_unknown = None
        for test in self.tests:
            try:
                if test.truth(scope) is self.decided_by:
                    return self.decided_by
            except OverBudget:
                raise
            except Unknown as unknown:
                scope.spend(20)  # for putting it into words
                first_unknown = first_unknown or unknown
        if first_unknown:
            raise first_unknown
        return not self.decided_by
