"""Says whether two queries can count the same row, so that their total would count it twice."""

from collections.abc import Mapping
from datetime import datetime
from itertools import product
from typing import Any

from orchestration.core.records.kinds import Audited, Choice
from orchestration.core.records.query import Query
from orchestration.core.util.periods import parse_period


def apart_by(one: Mapping[str, Any], other: Mapping[str, Any], now: datetime) -> str:
    """`kind`, `choice`, `name` or `range`, if that keeps their rows apart. Otherwise empty."""
    mine, theirs = Query(**one), Query(**other)
    if mine.kind != theirs.kind:
        return "kind"
    for name, value in mine.filters.items():
        other_value, choices = theirs.filters.get(name, value), mine.records.choices.get(name)
        if other_value != value and choices and _exclude(choices[value], choices[other_value]):
            return "choice"
        if other_value != value and not choices and mine.records.column(name):
            return "name"
    return "range" if _ends_before(mine, theirs, now) or _ends_before(theirs, mine, now) else ""


def _exclude(one: Choice, other: Choice) -> bool:
    """A row has one status, but “finished” and “retrying” are not statuses of their own."""
    return (one.is_exact and other.is_exact) or one.is_temporary != other.is_temporary


def _ends_before(first: Query, second: Query, now: datetime) -> bool:
    """Whether the first's period, or its range of an amount, lies wholly before the second's."""
    # An event of the audit log, such as being blocked, can happen to one row in both periods.
    is_once = not isinstance(first.records.dates.get(first.date), Audited)
    if first.period and second.period and first.date == second.date and is_once:
        end, start = parse_period(first.period, now).until, parse_period(second.period, now).since
        if end and start and end <= start:
            return True
    return any(
        upper.value < lower.value
        or (upper.value == lower.value and (upper.test, lower.test) != ("at_most", "at_least"))
        for upper, lower in product(first.bounds, second.bounds)
        if upper.of == lower.of
        and upper.test in ("below", "at_most")
        and lower.test in ("above", "at_least")
    )
