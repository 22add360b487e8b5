"""Functions of numbers."""

import math
from decimal import Decimal, localcontext
from typing import Annotated, Any

from workflows.language.expressions import numbers
from workflows.language.expressions.functions.lists import sort_keys
from workflows.language.expressions.functions.registry import (
    Accepts,
    Number,
    Numbers,
    Places,
    register,
    spell,
)
from workflows.language.expressions.values import BadValue, Scope


def _read(value: Any) -> numbers.Number:
    if not isinstance(value, str):
        return numbers.require_number(value)
    if (number := numbers.read_number(value)) is None:
        mend = "remove its thousands separators first, with replace()" if "," in value else ""
        raise BadValue("cannot be turned into a number", mend)
    return number


@register("Numbers", "number('19.90')")
def number(x: Annotated[numbers.Number, Accepts(("number", "text"), _read)]) -> Number:
    """The number that a text spells, with its decimal places."""
    return x


@register("Numbers", "abs(-3)")
def abs_(x: Decimal) -> Number:
    """The number without its sign."""
    return numbers.whole_if_possible(x.copy_abs())


@register("Numbers", "floor(-1.5)")
def floor(x: Number) -> Number:
    """The nearest whole number that is not above it."""
    return math.floor(x)


@register("Numbers", "ceil(1.2)")
def ceil(x: Number) -> Number:
    """The nearest whole number that is not below it."""
    return math.ceil(x)


@register("Numbers", "round(2.675, 2)", cost=10)
def round_(x: Number, places: Places = 0) -> Number:
    """Rounds to that many places, or to a whole number. Halves go away from zero."""
    return numbers.rounded(x, places)


@register("Numbers", "fixed(5, 2)", cost=15)
def fixed(x: Number, places: Places) -> str:
    """The rounded number as text, with exactly that many places."""
    return spell(numbers.rounded(x, places))


@register("Numbers", "sum([0.1, 0.2])", cost=15, item_cost=3)
def sum_(list_: Numbers) -> Number:
    """The total of a list of numbers, or 0 if it is empty."""
    with localcontext(numbers.UNROUNDED):
        return numbers.calculate(sum(list_), "+", 0)


@register("Numbers", "min(3, 1)", cost=15, item_cost=4)
def min_(scope: Scope, values: Any, *more: Any) -> Any:
    """The least of a list, or of several values. It is unknown for an empty list."""
    items, keys = _candidates(scope, values, more)
    return items[keys.index(min(keys))]


@register("Numbers", "max([2, 9])", cost=15, item_cost=4)
def max_(scope: Scope, values: Any, *more: Any) -> Any:
    """The greatest of a list, or of several values. It is unknown for an empty list."""
    items, keys = _candidates(scope, values, more)
    return items[keys.index(max(keys))]


def _candidates(scope: Scope, first: Any, more: tuple[Any, ...]) -> tuple[list[Any], list[Any]]:
    items = first if isinstance(first, list) and not more else [first, *more]
    if not items:
        raise BadValue("the list is empty", "test it first with `is empty`")
    return items, sort_keys(items, scope)
