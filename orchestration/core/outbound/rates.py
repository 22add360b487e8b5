"""Spaces a connection's calls evenly. Pure rules."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from orchestration.core.durations import parse_duration
from orchestration.core.errors import Invalid

# A call whose slot is this near waits for it in its thread; the queue is too coarse for that.
NEAR = timedelta(seconds=1)
# The line wraps round after this, so that places given up by cancelled runs are soon reused.
HORIZON = timedelta(minutes=15)


def interval_of(rate: str) -> timedelta:
    """The gap between calls at a rate such as `10/s`, `500/15m` or `60 per minute`."""
    parts = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:/|per\b)\s*(.+)", rate.lower())
    try:
        if parts and int(parts[1]):
            period = parse_duration(parts[2] if parts[2][0].isdigit() else f"1 {parts[2]}")
            if period:
                return period / int(parts[1])
    except Invalid:
        pass
    raise Invalid("bad_rate", f"{rate!r} is not a rate. Write it like 10/s, 60/m or 500/15m.")


@dataclass(frozen=True)
class Slot:
    at: datetime  # when to send if it is granted, or else when to ask again
    granted: bool
    next_call_at: datetime
    queue_ends_at: datetime


def take_slot(
    *,
    interval: timedelta,
    next_call_at: datetime | None,
    queue_ends_at: datetime | None,
    now: datetime,
) -> Slot:
    free_at = max(next_call_at or now, now)
    queue_ends_at = max(queue_ends_at or now, free_at)
    if queue_ends_at - free_at > HORIZON:
        queue_ends_at = free_at
    if free_at - now <= NEAR:
        return Slot(free_at, True, free_at + interval, queue_ends_at)
    # Those turned away are told to come back one by one, not all for the same slot.
    return Slot(queue_ends_at - NEAR / 2, False, free_at, queue_ends_at + interval)
