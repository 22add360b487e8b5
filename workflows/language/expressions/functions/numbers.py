"""Expression functions for numbers and amounts of money."""

import math
from decimal import Decimal, localcontext
from functools import cache, lru_cache
from math import lcm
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
    unrecognised,
    whole_number,
)
from workflows.language.expressions.numbers import DIGITS, UNROUNDED, rounded
from workflows.language.expressions.values import BadValue, Scope, in_words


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


# Babel gives the places that prices are shown with. Payments use those of ISO 4217.
_ISO_PLACES = dict.fromkeys(
    [
        "AFN",
        "ALL",
        "COP",
        "HUF",
        "IDR",
        "IRR",
        "KPW",
        "LAK",
        "LBP",
        "MGA",
        "MMK",
        "PKR",
        "RSD",
        "SOS",
        "SYP",
        "YER",
    ],
    2,
) | {"IQD": 3}


@cache
def _places() -> dict[str, int]:
    """By currency code."""
    from babel.numbers import get_currency_precision, list_currencies

    return {code: get_currency_precision(code) for code in sorted(list_currencies())} | _ISO_PLACES


def _currency(text: str) -> str:
    code = text.strip().upper()
    if code not in _places():
        raise unrecognised(text, "a currency code", _places(), "'USD'")
    return code


@lru_cache(maxsize=256)
def _locale(text: str) -> str:
    from babel import Locale, UnknownLocaleError, localedata

    try:
        return str(Locale.parse(text.strip().replace("-", "_")[:50]))
    except (ValueError, UnknownLocaleError):
        raise unrecognised(text, "a locale", localedata.locale_identifiers(), "'en_US'") from None


Currency = Annotated[str, Accepts(("text",), _currency)]


def _in_units(amount: Number, places: int) -> int:
    units = UNROUNDED.scaleb(amount, places)
    if units != int(units):
        fault = f"{in_words(amount)} has more than {places} decimal places, so digits would be lost"
        raise BadValue(fault, f"round it first, with round(…, {places})")
    return int(units)


def _from_units(units: int, places: int) -> Number:
    return UNROUNDED.scaleb(units, -places) if places else units


@register("Money", "to_minor(19.90, 'USD')", cost=10)
def to_minor(x: Number, currency: Currency) -> Number:
    """The amount in the currency's smallest unit. It is unknown if digits would be lost."""
    return _in_units(x, _places()[currency])


@register("Money", "from_minor(1990, 'USD')", cost=10)
def from_minor(
    x: Annotated[int, whole_number(-(10**DIGITS), 10**DIGITS)], currency: Currency
) -> Number:
    """The amount that so many of the currency's smallest unit make."""
    return _from_units(x, _places()[currency])


@register("Money", "money(1234.5, 'EUR', 'de_DE')", cost=220)
def money(
    scope: Scope,
    x: Number,
    currency: Currency,
    locale: Annotated[str, Accepts(("text",), _locale)] = "en_US",
) -> str:
    """The amount as text for people, to its smallest unit. The default locale is en_US."""
    from babel.numbers import format_currency

    scope.spend_once(locale, 50_000)
    with localcontext(UNROUNDED):
        shown = Decimal(rounded(x, _places()[currency]))
        return format_currency(shown, currency, locale=locale, decimal_quantization=False)


@register("Money", "allocate(100, [1, 1, 1], 2)", cost=30, item_cost=25)
def allocate(
    x: Number, weights: Numbers, places: Annotated[int, whole_number(0, DIGITS)]
) -> list[Any]:
    """Parts in proportion to the weights, which add up to `x` exactly.

    The largest remainders get the odd units, and the earlier part on a tie.
    """
    if any(weight < 0 for weight in weights) or not any(weights):
        raise BadValue("no weight may be negative, and one must be above zero")
    ratios = [weight.as_integer_ratio() for weight in weights]
    scale = lcm(*{denominator for _, denominator in ratios})
    whole = [numerator * scale // denominator for numerator, denominator in ratios]
    units, total = abs(_in_units(x, places)), sum(whole)
    shares = [divmod(units * weight, total) for weight in whole]
    parts = [part for part, _ in shares]
    for index in sorted(range(len(parts)), key=lambda at: -shares[at][1])[: units - sum(parts)]:
        parts[index] += 1
    return [_from_units(-part if x < 0 else part, places) for part in parts]
