"""Holds an answer back until its run has ended, for a caller who has asked to wait."""

from datetime import timedelta

from orchestration.core.db import request_slots, sql
from orchestration.core.errors import Invalid
from orchestration.core.util.durations import format_duration, parse_duration
from workflows.language.definition import LONGEST_WAIT

_ENDED = "SELECT 1 FROM workflows_run WHERE id = %s AND finished_at IS NOT NULL"


def read_wait(text: str) -> timedelta:
    """A bare number is seconds."""
    wait = parse_duration(f"{text}s" if text.replace(".", "", 1).isdecimal() else text)
    if wait > LONGEST_WAIT:
        raise Invalid("bad_duration", f"`wait` is at most {format_duration(LONGEST_WAIT)}.")
    return wait


def has_ended_within(run_id: int, wait: timedelta) -> bool:
    return request_slots.wait_until(lambda: bool(sql.run(_ENDED, run_id)), wait.total_seconds())
