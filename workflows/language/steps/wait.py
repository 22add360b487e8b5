"""The `wait` and `wait_until` steps: the run sleeps for a while, or until a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from orchestration.core.util.durations import format_duration
from workflows.language.expressions.comparisons import read_instant
from workflows.language.expressions.functions.registry import Accepts
from workflows.language.expressions.functions.times import read_time
from workflows.language.form_fields import TEMPLATE, Field, Part, WayFields
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.state.cursor import Cursor, Phase
from workflows.language.state.position import Position
from workflows.language.state.questions import utc
from workflows.language.steps.base import WAY_ON, Onward, WaitReason, duration_key, text_key
from workflows.language.steps.timeouts import (
    Length,
    describe_length,
    end_of,
    instant_of,
    length_field,
    length_in_words,
    longest_seconds,
    read_length,
)

_TIME = Accepts(
    ("text",),
    lambda text: read_time(text.strip()),
    format="date-time",
    example="'2027-03-01T09:00:00Z', or a time from `time(…)`",
)


@dataclass(frozen=True, kw_only=True)
class _Timer(Onward):
    """A kind of step that sleeps, and then goes on."""

    waits = True

    def proceed(self, at: Position) -> None:
        at.leave("next", self.next, "done", "The wait is over.")


@dataclass(frozen=True, kw_only=True)
class Wait(_Timer):
    name, example = "wait", "5m"
    keys = {"wait": duration_key("How long to wait. It may hold {{ }}."), "next": WAY_ON}
    title, about, first_name = "Wait", "Pauses for a set time.", "pause"

    duration: Length

    @classmethod
    def read(cls, section: Section, step: StepOutline, body: BodyOutline) -> Self | None:
        length = read_length(section, "wait", step, may_be_zero=True)
        onward = section.way_on("next", step)
        if length is None or onward is None:
            return None
        return cls(id=step.id, duration=length, next=onward)

    @classmethod
    def form(cls, part: Part, ways: WayFields) -> None:
        length_field(part, "wait", "How long")
        ways.choose(part, "next")

    @classmethod
    def time_conflicts(cls, step: StepOutline) -> Iterator[tuple[str, str]]:
        limit = step.limit
        within = limit.within if limit and (limit.visits or 1) > 1 else None
        if step.waits and within and step.waits > within:
            yield (
                f"One wait of {format_duration(step.waits)} outlasts the limit's `within` of "
                f"{format_duration(within)}, so there is never a second visit.",
                "Lengthen `within`, or shorten the wait.",
            )

    def summary(self) -> str:
        return f"wait {describe_length(self.duration)}"

    def most_seconds(self) -> float:
        return longest_seconds(self.duration)

    def start(self, at: Position) -> None:
        at.move(Phase.SLEEP, end_of(at, self.duration, may_be_zero=True))
        at.note("waiting", f"Waiting {length_in_words(at.cursor, self.duration)}.")

    def wait_reason(self, cursor: Cursor) -> WaitReason:
        length = length_in_words(cursor, self.duration)
        return WaitReason(f"It is waiting {length}, as its step says.", cursor.last_choice)


@dataclass(frozen=True, kw_only=True)
class WaitUntil(_Timer):
    name, example = "wait_until", '"{{ input.due_at }}"'
    keys = {"wait_until": text_key("The time to wait for, usually as {{ }}."), "next": WAY_ON}
    title, about, first_name = "Wait until", "Pauses until a date and time.", "until"

    time: str

    @classmethod
    def read(cls, section: Section, step: StepOutline, body: BodyOutline) -> Self | None:
        time = section.template("wait_until", cls.example, gives=_TIME)
        if time and "{{" not in time and read_instant(time.strip()) is None:
            section.mistyped("wait_until", "a time such as 2027-03-01T09:00:00Z", cls.example)
        onward = section.way_on("next", step)
        return cls(id=step.id, time=time, next=onward) if time and onward else None

    @classmethod
    def form(cls, part: Part, ways: WayFields) -> None:
        help = "Such as `{{ at(input.due, '09:00', 'Europe/Paris') }}`. A past time is no wait."
        part.bind("wait_until", Field(label="Until", required=True, help=help, computes=TEMPLATE))
        ways.choose(part, "next")

    def summary(self) -> str:
        return f"until {self.time}"

    def box_label(self) -> str:
        return "wait"

    def most_seconds(self) -> float:
        return longest_seconds(self.time)

    def start(self, at: Position) -> None:
        until = instant_of(at, self.time)
        if until <= at.now:
            at.leave("next", self.next, "done", f"{utc(until)} has passed, so there is no wait.")
        else:
            at.note("waiting", f"Waiting until {utc(until)}.")
            at.move(Phase.SLEEP, until)

    def wait_reason(self, cursor: Cursor) -> WaitReason | None:
        if cursor.wake_at is None:
            return None
        cause = f"It is waiting until {utc(cursor.wake_at)}, as its step says."
        return WaitReason(cause, cursor.last_choice)
