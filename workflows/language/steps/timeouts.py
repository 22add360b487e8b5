"""Lengths of time in steps that wait: reading them, their form field, and when they end."""

from datetime import datetime, timedelta

from orchestration.core.errors import Invalid
from orchestration.core.util.durations import LONGEST, format_duration, parse_duration
from orchestration.core.util.words import shorten
from workflows.language import typed_values
from workflows.language.expressions.comparisons import as_datetime
from workflows.language.expressions.functions.registry import Accepts
from workflows.language.expressions.functions.times import read_duration, read_time
from workflows.language.expressions.values import BadValue, Unknown, objection
from workflows.language.form_fields import TEMPLATE, Field, Part
from workflows.language.outline import StepOutline
from workflows.language.sections import Section
from workflows.language.state.cursor import Cursor
from workflows.language.state.position import Position
from workflows.language.templates import paths_in, sole_expression

Length = timedelta | str  # of a wait. A text holds {{ }}, and is computed when the step begins.
_LENGTH = Accepts(("text",), read_duration, format="duration", example="`{{ … }}s`, with its unit")


class PastDeadline(Exception):
    """A computed wait would end after the run's deadline."""

    def __init__(self, template: str, ends_at: datetime) -> None:
        self.template, self.ends_at = template, ends_at


def read_timeout(section: Section, step: StepOutline, awaited: str) -> Length | None:
    if "timeout" not in section:
        message = f"There is no `timeout`, so a run could wait for {awaited} for ever."
        section.report("timeout", message, "Add one, like `timeout: 2d`.", "unbounded-wait")
    return read_length(section, "timeout", step)


def read_length(
    section: Section, key: str, step: StepOutline, *, may_be_zero: bool = False
) -> Length | None:
    written = section.get(key)
    if isinstance(written, str) and "{{" in written:
        return section.template(key, "5m", gives=_LENGTH)
    step.waits = section.duration(key, may_be_zero=may_be_zero)
    return step.waits


def length_field(part: Part, key: str, label: str) -> None:
    asked = Field(label=label, placeholder="30s, 5m, 2h, 14d", required=True, computes=TEMPLATE)
    asked.help = "It can be computed, like `{{ input.days }}d`."
    part.bind(key, asked, read=typed_values.read_length)


def describe_length(length: Length) -> str:
    return length if isinstance(length, str) else format_duration(length)


def longest_seconds(length: Length) -> float:
    """Only the run's deadline bounds a computed one."""
    return (length if isinstance(length, timedelta) else LONGEST).total_seconds()


def length_in_words(cursor: Cursor, length: Length) -> str:
    """Of the wait that is under way."""
    computed = timedelta(seconds=cursor.wait_seconds)
    return format_duration(length if isinstance(length, timedelta) else computed)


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
