"""Says whether two queries can count the same row, so that their total would count it twice."""

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from itertools import product
from typing import Any

from orchestration.core.records.kinds import KINDS, Records
from orchestration.core.util.periods import parse_period

Args = Mapping[str, Any]
_UPPER, _LOWER = ("below", "at_most"), ("above", "at_least")


def are_apart(one: Args, other: Args, now: datetime) -> bool:
    if "kind" not in one or one["kind"] != other.get("kind"):
        return True
    kind, mine, theirs = KINDS[one["kind"]], one.get("filters", {}), other.get("filters", {})
    differing = (name for name in mine if mine[name] != theirs.get(name, mine[name]))
    return any(_has_only_one(kind, name, mine[name], theirs[name]) for name in differing) or (
        _ends_before(one, other, now) or _ends_before(other, one, now)
    )


def _has_only_one(kind: Records, name: str, *values: str) -> bool:
    """A row has one status, but “finished” and “retrying” are not statuses of their own."""
    if name not in kind.choices:
        return bool(kind.column(name))
    return all(kind.choices[name][value].is_exact for value in values)


def _ends_before(first: Args, second: Args, now: datetime) -> bool:
    """Whether the first's period, or its range of an amount, lies wholly before the second's."""
    if "period" in first and "period" in second and first.get("dated") == second.get("dated"):
        end = parse_period(first["period"], now).until
        start = parse_period(second["period"], now).since
        if end and start and end <= start:
            return True
    for upper, lower in product(first.get("bounds", ()), second.get("bounds", ())):
        tests = (upper["test"], lower["test"])
        if upper["of"] == lower["of"] and tests in product(_UPPER, _LOWER):
            gap = Decimal(str(lower["value"])) - Decimal(str(upper["value"]))
            if gap > 0 or (gap == 0 and tests != ("at_most", "at_least")):
                return True
    return False
