"""Converts between run data and a database's values, with no digit lost."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from django.utils.duration import duration_iso_string

from orchestration.core.outbound.sql import urls
from orchestration.core.util import exact_json
from orchestration.core.util.exact_json import ExactNumber

_LARGEST_SQLITE_INTEGER = 2**63 - 1


def bound(value: Any, kind: str) -> Any:
    """A list is for `IN :name`, and an object is sent as JSON text."""
    if isinstance(value, list):
        return [
            exact_json.dumps(each) if isinstance(each, list) else bound(each, kind)
            for each in value
        ]
    if isinstance(value, dict):
        return exact_json.dumps(value)
    if kind == urls.SQLITE and isinstance(value, int) and abs(value) > _LARGEST_SQLITE_INTEGER:
        return str(value)
    if not isinstance(value, float):
        return value
    exact = exact_json.as_decimal(value)
    if kind != urls.SQLITE:
        return exact
    # SQLite has no decimals. Text keeps the digits that a float would lose.
    return float(value) if exact == exact_json.as_decimal(float(value)) else f"{exact:f}"


def as_data(value: Any, kind: str) -> Any:
    if value is None or isinstance(value, str | int | float | dict):
        return value
    if isinstance(value, Decimal):
        exponent = value.as_tuple().exponent
        if not isinstance(exponent, int) or abs(value.adjusted()) > 300 or exponent < -300:
            return str(value)  # such as NaN
        return ExactNumber(value) if exponent < 0 else int(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        if kind == urls.MYSQL and value.days == 0:  # its driver gives a time of day so
            return (datetime.combine(date.min, time()) + value).time().isoformat()
        return duration_iso_string(value)
    if isinstance(value, bytes | memoryview):
        return value.hex()
    if isinstance(value, list | tuple):
        return [as_data(each, kind) for each in value]
    return str(value)
