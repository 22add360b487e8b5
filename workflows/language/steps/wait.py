"""Reads `wait` and `wait_until` steps, and the `timeout` of other steps that wait."""

from workflows.language import definition
from workflows.language.definition import Step
from workflows.language.expressions.functions.registry import Accepts
from workflows.language.expressions.functions.times import read_duration, read_time
from workflows.language.expressions.instants import read_instant
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.sections import Section

UNTIL_EXAMPLE = '"{{ input.due_at }}"'
_TIME = Accepts(
    ("text",),
    lambda text: read_time(text.strip()),
    format="date-time",
    example="'2027-03-01T09:00:00Z', or a time from `time(…)`",
)
_LENGTH = Accepts(("text",), read_duration, format="duration", example="`{{ … }}s`, with its unit")


def read_wait(section: Section, step: StepOutline, body: BodyOutline) -> Step | None:
    length = _read_length(section, "wait", step, may_be_zero=True)
    onward = section.way_on("next", step)
    if length is None or onward is None:
        return None
    return definition.Wait(id=step.id, duration=length, next=onward)


def read_wait_until(section: Section, step: StepOutline, body: BodyOutline) -> Step | None:
    time = section.template("wait_until", UNTIL_EXAMPLE, gives=_TIME)
    if time and "{{" not in time and read_instant(time.strip()) is None:
        section.mistyped("wait_until", "a time such as 2027-03-01T09:00:00Z", UNTIL_EXAMPLE)
    onward = section.way_on("next", step)
    return definition.WaitUntil(id=step.id, time=time, next=onward) if time and onward else None


def read_timeout(section: Section, step: StepOutline, awaited: str) -> definition.Length | None:
    if "timeout" not in section:
        message = f"There is no `timeout`, so a run could wait for {awaited} for ever."
        section.report("timeout", message, "Add one, like `timeout: 2d`.", "unbounded-wait")
    return _read_length(section, "timeout", step)


def _read_length(
    section: Section, key: str, step: StepOutline, *, may_be_zero: bool = False
) -> definition.Length | None:
    written = section.get(key)
    if isinstance(written, str) and "{{" in written:
        return section.template(key, "5m", gives=_LENGTH)
    step.waits = section.duration(key, may_be_zero=may_be_zero)
    return step.waits
