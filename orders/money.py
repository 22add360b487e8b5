"""Exact decimal arithmetic. Python's default context would round at 28 digits."""

from collections.abc import Iterable
from decimal import ROUND_DOWN, Context, Decimal
from functools import reduce

ZERO = Decimal(0)
PLACES = 18

_exact = Context(prec=120, rounding=ROUND_DOWN)
minus, times = _exact.subtract, _exact.multiply


def total(*amounts: Decimal) -> Decimal:
    return sum_of(amounts)


def sum_of(amounts: Iterable[Decimal]) -> Decimal:
    return reduce(_exact.add, amounts, ZERO)


def over(amount: Decimal, divisor: Decimal | int) -> Decimal:
    """Rounded down, so that what is derived from an approved amount never passes it."""
    return _exact.quantize(_exact.divide(amount, divisor), Decimal(1).scaleb(-PLACES))


def plain(amount: Decimal) -> str:
    return f"{_exact.normalize(amount):f}"


def rounded(amount: Decimal) -> str:
    """For reading: eight significant digits, and every whole one."""
    digits = max(8, amount.adjusted() + 1)
    return f"{Context(prec=digits).normalize(amount):,f}"


def about(amount: Decimal) -> str:
    """As money, rounded for reading."""
    return dollars(Decimal(rounded(amount).replace(",", "")))


def dollars(amount: Decimal) -> str:
    whole, point, cents = f"{_exact.normalize(amount):,f}".partition(".")
    return f"${whole}{point}{cents.ljust(2, '0') if cents else ''}"
