"""Works out when a step's wait or timeout ends. Pure, like the machine."""

from datetime import datetime, timedelta

from orchestration.core.errors import Invalid
from orchestration.core.util.durations import LONGEST, parse_duration
from orchestration.core.util.words import shorten
from workflows.language.definition import Length
from workflows.language.expressions.functions.times import read_time
from workflows.language.expressions.instants import as_datetime
from workflows.language.expressions.values import BadValue, Unknown, objection
from workflows.language.state.cursor import Cursor
from workflows.language.state.position import Position
from workflows.language.templates import paths_in, sole_expression


class PastDeadline(Exception):
    """A computed wait would end after the run's deadline."""

    def __init__(self, template: str, ends_at: datetime) -> None:
        self.template, self.ends_at = template, ends_at


def end_of(at: Position, length: Length, *, may_be_zero: bool = False) -> datetime:
    if isinstance(length, timedelta):
        return at.now + length
    value = at.render(length.strip())
    try:
        duration = parse_duration(value if isinstance(value, str) else "")
    except Invalid:
        mend = f"give a number and a unit, like 30s or 2d, of up to {LONGEST.days}d"
        raise _unknown(length, value, BadValue("is not a duration", mend)) from None
    if not (duration or may_be_zero):
        raise _unknown(length, value, BadValue("leaves no time", "give a timeout longer than 0s"))
    return _within_deadline(at, length, at.now + duration)


def instant_of(at: Position, template: str) -> datetime:
    value = at.render(template.strip())
    try:
        if not isinstance(value, str):
            raise BadValue("is not a time", "for seconds since 1970, write time({})")
        return _within_deadline(at, template, as_datetime(read_time(value.strip())))
    except BadValue as bad:
        raise _unknown(template, value, bad) from None


def length_of(cursor: Cursor, length: Length) -> timedelta:
    """Of the wait that is under way."""
    return length if isinstance(length, timedelta) else timedelta(seconds=cursor.wait_seconds)


def _within_deadline(at: Position, template: str, ends_at: datetime) -> datetime:
    if at.deadline_at and ends_at >= at.deadline_at:
        raise PastDeadline(template, ends_at)
    at.cursor.wait_seconds = max((ends_at - at.now).total_seconds(), 0)
    return ends_at


def _unknown(template: str, value: object, bad: BadValue) -> Unknown:
    alone = sole_expression(template.strip())
    name = shorten(alone.text if alone else template, 100)
    return Unknown(
        objection(name, value, bad.fault), bad.mend.replace("{}", name), paths_in(template)
    )
