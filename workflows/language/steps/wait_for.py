"""The `wait_for` step: the run waits for an event from another system, within a time."""

from dataclasses import dataclass
from typing import Any, Self

from orchestration.core.util.exact_json import as_key
from orchestration.core.util.values import fit_key
from workflows.language.definition import MAX_EVENT_NAME
from workflows.language.form_fields import TEMPLATE, Field, Part, WayFields
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.state.commands import Listen
from workflows.language.state.cursor import Cursor, Phase
from workflows.language.state.position import Position
from workflows.language.steps.base import TIMEOUT, WAY_ON, Onward, WaitReason, text_key
from workflows.language.steps.timeouts import (
    Length,
    describe_length,
    end_of,
    length_field,
    length_in_words,
    longest_seconds,
    read_timeout,
)


@dataclass(frozen=True, kw_only=True)
class WaitFor(Onward):
    name, example = "wait_for", "payment_received"
    keys = {
        "wait_for": text_key("The event's name."),
        "key": text_key("Which event of that name. It may hold {{ }}."),
        "timeout": TIMEOUT,
        "next": WAY_ON,
        "on_timeout": WAY_ON,
    }
    required = ("timeout", "next", "on_timeout")
    waits = has_result = True
    title, about = "Wait for an event", "Goes on when another system says so."
    first_name, starts_with = "await_event", {"timeout": "2d"}

    event: str
    key: str
    timeout: Length
    on_timeout: str

    @classmethod
    def read(cls, section: Section, step: StepOutline, body: BodyOutline) -> Self | None:
        event = read_event_name(section, "wait_for", "payment_received", between="runs")
        key = section.template("key", '"{{ input.order_id }}"')
        timeout = read_timeout(section, step, "the event")
        onward, on_timeout = section.way_on("next", step), section.way_on("on_timeout", step)
        if not (event and timeout and onward and on_timeout):
            return None
        return cls(
            id=step.id,
            event=event,
            key=key or "",
            timeout=timeout,
            next=onward,
            on_timeout=on_timeout,
        )

    @classmethod
    def form(cls, part: Part, ways: WayFields) -> None:
        part.bind("wait_for", Field(label="Event", required=True, placeholder="payment_received"))
        help = "Tells this run's event from the others."
        part.bind("key", Field(label="Key", help=help, computes=TEMPLATE))
        length_field(part, "timeout", "Wait at most")
        ways.choose(part, "next", words="When it comes")
        ways.choose(part, "on_timeout")

    def exits(self) -> list[tuple[str, str]]:
        return [*super().exits(), ("on_timeout", self.on_timeout)]

    def summary(self) -> str:
        return f"{self.event}, up to {describe_length(self.timeout)}"

    def most_seconds(self) -> float:
        return longest_seconds(self.timeout)

    def script_answers(self) -> dict[str, tuple[str, ...]]:
        return {self.id: ("event", "timeout")}

    def start(self, at: Position) -> None:
        key = self.key_for(at)
        at.move(Phase.LISTEN, end_of(at, self.timeout))
        at.cursor.event_key, limit = key, length_in_words(at.cursor, self.timeout)
        at.note("waiting", f"Waiting up to {limit} for the {self._awaited(at.cursor)}.")

    def key_for(self, at: Position) -> str:
        return fit_key(at.render(self.key, escape=str, spell=as_key, no_blanks=True).strip())

    def proceed(self, at: Position) -> Listen:
        assert at.cursor.wake_at is not None
        return Listen(self.event, at.cursor.event_key, at.cursor.wake_at)

    def receive(self, at: Position, data: Any) -> None:
        at.store_result(data)
        at.cursor.last_choice, at.cursor.event_key = {}, ""
        at.leave("next", self.next, "done", f"The event {self.event} came.")

    def time_out(self, at: Position) -> None:
        cursor = at.cursor
        text = f"No {self._awaited(cursor)} came within {length_in_words(cursor, self.timeout)}."
        # Or an earlier visit's event would pass for this one's.
        at.forget_results([self.id])
        cursor.last_choice, cursor.event_key = {"facts": {f"Wait at {self.id}": text}}, ""
        at.leave("on_timeout", self.on_timeout, "timeout", text)

    def wait_reason(self, cursor: Cursor) -> WaitReason:
        action = f"Post that event. With none, it goes to “{self.on_timeout}”."
        return WaitReason(f"It is waiting for the {self._awaited(cursor)}.", next_action=action)

    def _awaited(self, cursor: Cursor) -> str:
        which = f" with the key “{cursor.event_key}”" if cursor.event_key else ""
        return f"event {self.event}{which}"


def read_event_name(section: Section, key: str, example: str, between: str) -> str:
    """`between` names what shares the event's name, for the advice: runs or deliveries."""
    name = (section.text(key, example) or "").strip()
    if len(name) > MAX_EVENT_NAME or "{{" in name:
        message = f"An event's name is fixed text of up to {MAX_EVENT_NAME} characters."
        section.report(key, message, f"Put what differs between {between} in `key`.")
    return name
