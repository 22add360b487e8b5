"""RFC 3339 times as exact seconds since 1970, so that no digit of a fraction is lost."""

import math
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from workflows.language.expressions.numbers import UNROUNDED, Number

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECOND = timedelta(seconds=1)
_TIME = re.compile(
    r"(\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d)(\.\d{1,20})?(?:[Zz]|([-+]\d\d:[0-5]\d))", re.ASCII
)


def read_instant(text: str) -> Number | None:
    found = _TIME.fullmatch(text)
    if found is None:
        return None
    try:
        moment = datetime.fromisoformat(found[1] + (found[3] or "Z")).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
    seconds = (moment - _EPOCH) // _SECOND
    return UNROUNDED.add(seconds, Decimal(found[2])) if found[2] else seconds


def write_instant(seconds: Number) -> str:
    """In UTC, with a fraction only if there is one. Past the year 9999 it is an OverflowError."""
    whole = math.floor(seconds)
    fraction = f"{UNROUNDED.subtract(seconds, whole):f}"[1:22].rstrip("0").rstrip(".")
    return f"{(_EPOCH + whole * _SECOND).isoformat().removesuffix('+00:00')}{fraction}Z"


def as_instant(moment: datetime) -> Decimal:
    return UNROUNDED.scaleb((moment - _EPOCH) // timedelta(microseconds=1), -6)


def as_datetime(seconds: Number) -> datetime:
    return _EPOCH + timedelta(microseconds=math.floor(UNROUNDED.scaleb(seconds, 6)))
