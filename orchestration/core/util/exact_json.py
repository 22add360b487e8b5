"""Reads, writes and hashes JSON whose numbers keep their digits: 19.90 stays 19.90."""

import hashlib
import json
import math
from collections.abc import Callable, Iterator
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from itertools import product
from typing import Any, Self

import msgspec

MAX_PLACES = 400  # or 1e-999999999 would be written out as a gigabyte of zeros
# Whole numbers are tried in every mix of spellings, unless that would hash more than this.
_MOST_CHARACTERS = 250_000


class ExactNumber(float):
    """A number with a fraction, which remembers its decimal digits and prints them in full.

    It is a float, so that code which declared one, such as an action's arguments, still gets one.
    """

    __slots__ = ("decimal",)
    decimal: Decimal

    def __new__(cls, value: str | float | Decimal) -> Self:
        number = float.__new__(cls, value)
        if type(value) is str and len(value) < MAX_PLACES and "e" not in value.lower():
            number.decimal = Decimal(value)  # as most JSON has it, and too short to need checks
            return number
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
    return _encoder(default).encode(value)


@lru_cache(maxsize=16)
def _encoder(default: Callable[[Any], Any]) -> msgspec.json.Encoder:
    def convert(item: Any) -> Any:
        if isinstance(item, ExactNumber):
            return msgspec.Raw(repr(item) if math.isfinite(item) else "null")
        if isinstance(item, str):
            return str.__str__(item)  # the plain text of a subclass, such as SafeString
        return float(item) if isinstance(item, float) else default(item)

    return msgspec.json.Encoder(enc_hook=convert, decimal_format="number")


def dumps(value: Any, *, indent: int = 0, default: Callable[[Any], Any] = _refuse) -> str:
    """With a space after each comma and colon. An `indent` spreads it over lines."""
    return msgspec.json.format(encode(value, default), indent=indent).decode()


def escape(text: str) -> str:
    """As it is written between JSON's quotes."""
    return json.dumps(text, ensure_ascii=False)[1:-1]


def is_document(text: str) -> bool:
    """Whether the text is a JSON object or list."""
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True


def as_key(value: Any) -> str:
    """The value as text that names something, in which 20, 20.0 and 20.00 are all 20."""
    if isinstance(value, float | Decimal):
        digits = f"{as_decimal(value) or Decimal(0):f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return value if isinstance(value, str) else dumps(value)


def fingerprint(value: Any) -> str:
    """20, 20.0 and 20.00 give the same one, and so do 19.9 and 19.90."""
    return _hash(_map_numbers(value, _canonical))


def matches(stored: str, value: Any) -> bool:
    """Also knows a hash of the numbers as floats, which is what older rows hold."""
    return stored == fingerprint(value) or any(
        stored == _hash(each) for each in _float_spellings(value)
    )


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _canonical(number: float) -> Any:
    if isinstance(number, int):
        return number
    exact = as_decimal(number)
    if exact == exact.to_integral_value():
        return int(exact)
    if exact == as_decimal(float(number)):
        return float(number)
    # No stored text holds NUL, so no other value can pass for this one.
    return "\0" + f"{exact:f}".rstrip("0")


def _float_spellings(value: Any) -> Iterator[Any]:
    """The value as it is, and with each whole number as either 20 or 20.0."""
    whole: list[float] = []
    _map_numbers(value, lambda number: whole.append(number) if _is_whole(number) else None)
    if all(_canonical(number) == float(number) for number in _fractions(value)):
        yield value
    if len(json.dumps(value)) << min(len(whole), 20) > _MOST_CHARACTERS:
        choices: Any = [[int] * len(whole), [float] * len(whole)]
    else:
        choices = product((int, float), repeat=len(whole))
    for types in choices:
        yield _respelt(value, iter(types))


def _fractions(value: Any) -> list[float]:
    found: list[float] = []
    _map_numbers(value, lambda number: found.append(number) if isinstance(number, float) else None)
    return found


def _respelt(value: Any, types: Iterator[type]) -> Any:
    return _map_numbers(
        value, lambda number: next(types)(number) if _is_whole(number) else _canonical(number)
    )


def _is_whole(number: float) -> bool:
    return abs(number) < 2**53 and isinstance(_canonical(number), int)


def _map_numbers(value: Any, change: Callable[[float], Any]) -> Any:
    if isinstance(value, str | bool):
        return value
    if isinstance(value, dict):
        return {key: _map_numbers(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_numbers(item, change) for item in value]
    return change(value) if isinstance(value, int | float) else value
