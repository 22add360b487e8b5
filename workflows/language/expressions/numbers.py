"""Decimal arithmetic with 34 significant digits."""

import re
from collections.abc import Callable
from decimal import (
    ROUND_HALF_UP,
    Context,
    Decimal,
    DecimalException,
    InvalidOperation,
    Overflow,
    Underflow,
)
from typing import Any

from orchestration.core.util.exact_json import MAX_PLACES, ExactNumber, as_decimal
from workflows.language.expressions.values import BadValue, kind_of

DIGITS = 34
UNSIGNED = r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
Number = int | Decimal

_LARGEST_EXPONENT = 307
# Its range is what a float can stand for and what both databases can store.
_ARITHMETIC = Context(
    DIGITS,
    Emax=_LARGEST_EXPONENT,
    Emin=DIGITS - MAX_PLACES,
    traps=[InvalidOperation, Overflow, Underflow],
)
# Wide enough for any stored number, so it rounds only where it is told to.
UNROUNDED = Context(10_000, ROUND_HALF_UP)
_SIGNED = re.compile(rf"[-+]?{UNSIGNED}")
_LONGEST = 400
_UNITS = {places: Decimal(1).scaleb(-places) for places in range(-DIGITS, DIGITS + 1)}


def read_number(text: str) -> Number | None:
    """The number that a text spells, with its decimal places, if it is in range."""
    text = text.strip()
    if len(text) > _LONGEST or not _SIGNED.fullmatch(text):
        return None
    try:
        number = Decimal(text)
    except InvalidOperation:  # its exponent has dozens of digits
        return None
    if not len(text) - MAX_PLACES <= number.adjusted() <= _LARGEST_EXPONENT:
        return None
    return number if "." in text or not text.lstrip("+-").isdigit() else int(text)


def to_number(value: Any) -> int | float | None:
    """A number, or the text of one, as JSON data."""
    if isinstance(value, int | float):
        return None if isinstance(value, bool) else value
    number = read_number(value) if isinstance(value, str) else None
    return ExactNumber(number) if isinstance(number, Decimal) else number


def require_number(value: Any) -> Number:
    if type(value) is int or type(value) is Decimal:
        return value
    if type(value) is ExactNumber:
        return value.decimal
    if kind_of(value) == "number":
        return as_decimal(value)
    raise BadValue("is not a number", _mend(value))


def _mend(value: Any) -> str:
    if isinstance(value, str) and read_number(value) is not None:
        return "write number({})"
    return "write ({} ?? 0) if that is what it means" if value is None else ""


def whole_if_possible(number: Decimal) -> Number:
    """A computed 20.00 is 20, so that it fits wherever a whole number is wanted."""
    return int(number) if number == number.to_integral_value() else number


def rounded(number: Number, places: int) -> Number:
    """Halves go away from zero. The result has exactly that many places."""
    result = UNROUNDED.quantize(number, _UNITS[places])
    return int(result) if places <= 0 else result or result.copy_abs()


def _remainder(left: Number, right: Number) -> Decimal:
    """With the divisor's sign, where `decimal` gives the dividend's."""
    rest = UNROUNDED.remainder(left, right)
    return _ARITHMETIC.add(rest, right if rest and (rest < 0) != (right < 0) else 0)


_OPERATORS: dict[str, Callable[[Number, Number], Decimal]] = {
    "+": _ARITHMETIC.add,
    "-": _ARITHMETIC.subtract,
    "*": _ARITHMETIC.multiply,
    "/": _ARITHMETIC.divide,
    "%": _remainder,
}


def calculate(left: Number, operator: str, right: Number) -> Number:
    """The caller has ruled out a division by zero."""
    try:
        return whole_if_possible(_OPERATORS[operator](left, right))
    except DecimalException as error:
        raise BadValue("is too large or too small a number to store") from error
