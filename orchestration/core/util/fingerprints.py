"""Hashes of JSON data that tell whether two requests are the same, however numbers are spelt."""

import hashlib
import json
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

from orchestration.core.util.exact_json import as_decimal

# Whole numbers are tried in every mix of spellings, unless that would hash more than this.
_MOST_CHARACTERS = 250_000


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
