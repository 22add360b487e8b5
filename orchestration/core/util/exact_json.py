"""Reads and writes JSON whose numbers keep their digits: 19.90 stays 19.90."""

import json
import math
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any, Self

import msgspec

MAX_PLACES = 400  # or 1e-999999999 would be written out as a gigabyte of zeros


class ExactNumber(float):
    """A number with a fraction, which remembers its decimal digits and prints them in full.

    It is a float, so that code which declared one, such as an action's arguments, still gets one.
    """

    __slots__ = ("decimal",)
    decimal: Decimal

    def __new__(cls, value: str | float | Decimal) -> Self:
        number = super().__new__(cls, value)
        try:
            number.decimal = as_decimal(value)
        except InvalidOperation as error:
            raise ValueError("its exponent is out of range") from error
        exponent = number.decimal.as_tuple().exponent
        if isinstance(exponent, int) and exponent < -MAX_PLACES:
            raise ValueError(f"it has more than {MAX_PLACES} decimal places")
        return number

    def __repr__(self) -> str:
        return f"{self.decimal:f}" if math.isfinite(self) else super().__repr__()

    def __reduce__(self) -> tuple[type[Self], tuple[Decimal]]:
        return type(self), (self.decimal,)


def as_decimal(number: str | float | Decimal) -> Decimal:
    """A plain float counts as the shortest decimal that reads back as it."""
    if isinstance(number, ExactNumber):
        return number.decimal
    return Decimal(repr(number) if isinstance(number, float) else number)


_decoder = json.JSONDecoder(parse_float=ExactNumber)


def loads(text: str) -> Any:
    return _decoder.decode(text)


def _refuse(value: Any) -> Any:
    raise TypeError(f"{type(value).__name__} is not JSON data")


def encode(value: Any, default: Callable[[Any], Any] = _refuse) -> bytes:
    """Compact UTF-8. `default` converts what JSON has no type for."""

    def convert(item: Any) -> Any:
        if isinstance(item, ExactNumber):
            return msgspec.Raw(repr(item) if math.isfinite(item) else "null")
        if isinstance(item, str):
            return str.__str__(item)  # the plain text of a subclass, such as SafeString
        return float(item) if isinstance(item, float) else default(item)

    return msgspec.json.Encoder(enc_hook=convert, decimal_format="number").encode(value)


def dumps(value: Any, *, indent: int = 0, default: Callable[[Any], Any] = _refuse) -> str:
    """With a space after each comma and colon. An `indent` spreads it over lines."""
    return msgspec.json.format(encode(value, default), indent=indent).decode()


def as_key(value: Any) -> str:
    """The value as text that names something, in which 20, 20.0 and 20.00 are all 20."""
    if isinstance(value, float | Decimal):
        digits = f"{as_decimal(value) or Decimal(0):f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return value if isinstance(value, str) else dumps(value)
