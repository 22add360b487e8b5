"""The parts of a parsed expression, and how each is evaluated."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any

from orchestration.core.util.words import shorten
from workflows.language.expressions import functions
from workflows.language.expressions.numbers import Number, calculate, require_number
from workflows.language.expressions.values import (
    BadValue,
    OverBudget,
    Scope,
    Unknown,
    kind_of,
    objection,
)
from workflows.language.paths import MISSING, Location, follow, lookup, split

_COST = 3  # of evaluating one node


@dataclass(frozen=True)
class Node:
    source: str = field(default="", kw_only=True, compare=False)  # as it was written
    start: int = field(default=0, kw_only=True, compare=False)  # of that, in its expression

    def evaluate(self, scope: Scope) -> Any:
        """Raises Unknown if it has no value."""
        raise NotImplementedError

    def find(self, scope: Scope) -> Any:
        """Like `evaluate`, but what is merely absent comes back as MISSING."""
        return self.evaluate(scope)

    def children(self) -> tuple["Node", ...]:
        return ()

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children():
            yield from child.walk()

    @property
    def name(self) -> str:
        """What a message calls it."""
        return shorten(self.source, 100)

    @cached_property
    def paths(self) -> tuple[str, ...]:
        """The data that it reads from outside itself."""
        return tuple(dict.fromkeys(path for child in self.children() for path in child.paths))

    def refuse(self, value: Any, bad: BadValue) -> Unknown:
        """Says why the value that this node gave cannot be used."""
        name, mended = self.name, self.source
        if bad.index is not None:
            name, value = f"item {bad.index + 1:,} of {self.source}", value[bad.index]
            mended = self.element.source if isinstance(self, Comprehension) else "…"
        mend = bad.mend.replace("{}", shorten(mended, 100))
        return Unknown(objection(shorten(name), value, bad.fault), mend, self.paths)

    def number(self, scope: Scope) -> Number:
        value = self.evaluate(scope)
        try:
            return require_number(value)
        except BadValue as bad:
            raise self.refuse(value, bad) from None

    def truth(self, scope: Scope) -> bool:
        value = self.evaluate(scope)
        if isinstance(value, bool):
            return value
        raise self.refuse(value, BadValue("is neither true nor false"))


class Literal(Node):
    """A value that is written out, so that a message need not name it as well."""

    @property
    def name(self) -> str:
        return ""


class MaybeMissing(Node):
    """A node that defines `find`, so that `??` and `is missing` can ask about it."""

    def evaluate(self, scope: Scope) -> Any:
        value = self.find(scope)
        if value is MISSING:
            raise self.missing(scope)
        return value

    def missing(self, scope: Scope) -> Unknown:
        return Unknown(f"{self.name} is missing", self._default_advice(), self.paths)

    def _default_advice(self) -> str:
        return f"supply it, or write {self.name} ?? DEFAULT"


@dataclass(frozen=True)
class Constant(Literal):
    value: Any

    def evaluate(self, scope: Scope) -> Any:
        return self.value


@dataclass(frozen=True)
class ListOf(Literal):
    items: tuple[Node, ...]

    def children(self) -> tuple[Node, ...]:
        return self.items

    def evaluate(self, scope: Scope) -> Any:
        return [item.evaluate(scope) for item in self.items]


@dataclass(frozen=True)
class ObjectOf(Literal):
    keys: tuple[str, ...]
    values: tuple[Node, ...]

    def children(self) -> tuple[Node, ...]:
        return self.values

    def evaluate(self, scope: Scope) -> Any:
        return {key: node.evaluate(scope) for key, node in zip(self.keys, self.values, strict=True)}


@dataclass(frozen=True)
class Field(MaybeMissing):
    path: str
    segments: Location

    @cached_property
    def paths(self) -> tuple[str, ...]:
        return (self.path,)

    def find(self, scope: Scope) -> Any:
        return follow(scope.names, self.segments)

    def evaluate(self, scope: Scope) -> Any:
        value = follow(scope.names, self.segments)  # not by `find`, as this is the commonest node
        if value is MISSING:
            raise self.missing(scope)
        return value

    def missing(self, scope: Scope) -> Unknown:
        before, minus, _ = self.path.rpartition("-")
        is_subtraction = (
            minus and "[" not in before and lookup(scope.names, before.rstrip(".")) is not MISSING
        )
        mend = (
            "to subtract, put spaces around the minus" if is_subtraction else self._default_advice()
        )
        return Unknown(f"{self.path} is missing", mend, self.paths, is_missing=True)


@dataclass(frozen=True)
class Index(MaybeMissing):
    holder: Node
    key: Node

    def children(self) -> tuple[Node, ...]:
        return self.holder, self.key

    def find(self, scope: Scope) -> Any:
        holder, key = self.holder.find(scope), self.key.evaluate(scope)
        if kind_of(key) == "number" and (number := require_number(key)) == int(number):
            key = int(number)
        elif not isinstance(key, str):
            raise self.key.refuse(key, BadValue("is neither a key nor a position in a list"))
        if isinstance(holder, dict):
            return holder.get(str(key), MISSING)
        if holder is MISSING or holder is None:
            return MISSING
        if not isinstance(holder, list):
            raise self.holder.refuse(holder, BadValue("has no fields or items"))
        if isinstance(key, str):
            raise self.holder.refuse(holder, BadValue(f'has no field "{shorten(key, 60)}"'))
        return holder[key] if -len(holder) <= key < len(holder) else MISSING


@dataclass(frozen=True)
class Coalesce(MaybeMissing):
    options: tuple[Node, ...]

    def children(self) -> tuple[Node, ...]:
        return self.options

    def find(self, scope: Scope) -> Any:
        for option in self.options:
            value = option.find(scope)
            if value is not MISSING and value is not None:
                break
        return value

    def missing(self, scope: Scope) -> Unknown:
        last = self.options[-1]
        return last.missing(scope) if isinstance(last, MaybeMissing) else super().missing(scope)


@dataclass(frozen=True)
class Conditional(MaybeMissing):
    then: Node
    test: Node
    otherwise: Node

    def children(self) -> tuple[Node, ...]:
        return self.then, self.test, self.otherwise

    def find(self, scope: Scope) -> Any:
        return (self.then if self.test.truth(scope) else self.otherwise).find(scope)

    def evaluate(self, scope: Scope) -> Any:
        return (self.then if self.test.truth(scope) else self.otherwise).evaluate(scope)


@dataclass(frozen=True)
class Arithmetic(Node):
    """A run of operators of one precedence, worked from the left."""

    first: Node
    rest: tuple[tuple[str, Node], ...]

    def children(self) -> tuple[Node, ...]:
        return self.first, *(operand for _, operand in self.rest)

    def evaluate(self, scope: Scope) -> Any:
        result = self.first.number(scope)
        for sign, operand in self.rest:
            number = operand.number(scope)
            if not number and sign in "/%":
                mend = "test it first, as in `… if {} != 0 else 0`" if operand.name else ""
                raise operand.refuse(
                    number, BadValue("cannot be divided by, since it is zero", mend)
                )
            try:
                result = calculate(result, sign, number)
            except BadValue as bad:
                raise Unknown(f"{self.name} {bad.fault}", paths=self.paths) from None
        return result


@dataclass(frozen=True)
class Signed(Node):
    sign: str
    operand: Node

    def children(self) -> tuple[Node, ...]:
        return (self.operand,)

    def evaluate(self, scope: Scope) -> Any:
        number = self.operand.number(scope)
        if self.sign == "+" or not number:
            return number
        return number.copy_negate() if isinstance(number, Decimal) else -number


@dataclass(frozen=True)
class Call(MaybeMissing):
    function: str
    arguments: tuple[Node, ...]

    def children(self) -> tuple[Node, ...]:
        return self.arguments

    @cached_property
    def _function(self) -> functions.Function:
        function = functions.registered().get(self.function)
        if function is None:
            raise Unknown(f"there is no function called {self.function}")
        if fault := function.miscount(len(self.arguments)):
            raise Unknown(fault)
        return function

    def find(self, scope: Scope) -> Any:
        function, given = self._function, []
        for position, node in enumerate(self.arguments):
            value = node.evaluate(scope)
            try:
                given.append(function.admit(position, value, scope))
            except BadValue as bad:
                raise node.refuse(value, bad) from None
        try:
            return function.call(given, scope)
        except BadValue as bad:
            problem = f"{self.name} cannot be computed: {bad.fault}"
            raise Unknown(problem, bad.mend, self.paths) from None


@dataclass(frozen=True)
class Comprehension(Node):
    element: Node
    variable: str
    items: Node
    test: Node | None

    def children(self) -> tuple[Node, ...]:
        return self.items, *self._repeated

    @property
    def _repeated(self) -> tuple[Node, ...]:
        return (self.element,) if self.test is None else (self.element, self.test)

    @cached_property
    def paths(self) -> tuple[str, ...]:
        inner = (path for node in self._repeated for path in node.paths if not self._binds(path))
        return tuple(dict.fromkeys([*self.items.paths, *inner]))

    @cached_property
    def _cost_per_item(self) -> int:
        return _COST * sum(1 for node in self._repeated for _ in node.walk())

    def _binds(self, path: str) -> bool:
        return split(path)[0] == self.variable

    def evaluate(self, scope: Scope) -> Any:
        items = self.items.evaluate(scope)
        if not isinstance(items, list):
            mend = "write values({}) or keys({})" if isinstance(items, dict) else ""
            raise self.items.refuse(items, BadValue("is not a list", mend))
        scope.spend(_COST + len(items) * self._cost_per_item)
        names, variable, element, test = scope.names, self.variable, self.element, self.test
        hidden, results = names.get(variable, MISSING), []
        try:
            for index, names[variable] in enumerate(items):  # noqa: B007 (it names a fault)
                if test is None or test.truth(scope):
                    results.append(element.evaluate(scope))
        except OverBudget:
            raise
        except Unknown as unknown:
            raise self._at_item(unknown, index) from None
        finally:
            names[variable] = hidden
        return results

    def _at_item(self, unknown: Unknown, index: int) -> Unknown:
        """Says which item it was, and turns the variable's paths into paths of the run's data."""
        is_addressable = isinstance(self.items, Field)
        item = f"{self.items.source}[{index}]" if is_addressable else f"item {index + 1:,}"
        paths: list[str] = []
        for path in unknown.paths:
            if not self._binds(path):
                paths.append(path)
            elif is_addressable:
                paths.append(item + path.removeprefix(self.variable))
            else:
                paths += self.items.paths
        return Unknown(
            f"{unknown.problem} (where {self.variable} is {item})",
            unknown.mend,
            tuple(dict.fromkeys(paths)),
            is_missing=unknown.is_missing and is_addressable,
        )
