"""The `approve` step: a person approves or rejects, within a time."""

from dataclasses import dataclass
from typing import Self

from orchestration.core.errors import Refused
from workflows.language import form_fields
from workflows.language.form_fields import Part, WayFields
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.state.cursor import Problem, Question
from workflows.language.state.position import Position
from workflows.language.state.questions import values_at
from workflows.language.steps.base import (
    TIMEOUT,
    WAY_ON,
    Answer,
    ResultShape,
    StepKind,
    flag_key,
    text_key,
)
from workflows.language.steps.timeouts import (
    Length,
    end_of,
    length_field,
    length_in_words,
    longest_seconds,
    read_timeout,
)
from workflows.language.templates import paths_in


@dataclass(frozen=True, kw_only=True)
class Approve(StepKind):
    name, example = "approve", "What to decide"
    keys = {
        "approve": text_key("What a person must decide."),
        "timeout": TIMEOUT,
        "approved": WAY_ON,
        "rejected": WAY_ON,
        "on_timeout": WAY_ON,
        "four_eyes": flag_key("Whoever started or changed the run cannot approve."),
    }
    required = ("timeout", "approved", "rejected", "on_timeout")
    asks_a_person = has_result = has_owner = True
    title, about = "Ask for approval", "A person approves or rejects, within a time."
    first_name, starts_with, onward = "approval", {"timeout": "2d"}, "approved"

    text: str
    timeout: Length
    approved: str
    rejected: str
    on_timeout: str
    four_eyes: bool = False

    @classmethod
    def read(cls, section: Section, step: StepOutline, body: BodyOutline) -> Self | None:
        text, four_eyes = section.template("approve", "What to decide"), section.flag("four_eyes")
        timeout = read_timeout(section, step, "an answer")
        approved, rejected = section.way_on("approved", step), section.way_on("rejected", step)
        on_timeout = section.way_on("on_timeout", step)
        if not (text and timeout and approved and rejected and on_timeout):
            return None
        return cls(
            id=step.id,
            text=text,
            timeout=timeout,
            approved=approved,
            rejected=rejected,
            on_timeout=on_timeout,
            four_eyes=bool(four_eyes),
        )

    @classmethod
    def form(cls, part: Part, ways: WayFields) -> None:
        form_fields.message(part, "approve", "What to decide")
        part.flag("four_eyes", "Not by whoever started the run or changed its data")
        length_field(part, "timeout", "Wait at most")
        for key in ("approved", "rejected", "on_timeout"):
            ways.choose(part, key)

    @classmethod
    def result_shape(cls, step: StepOutline) -> ResultShape:
        return ResultShape("an approval", ("decision", "by", "note"))

    def exits(self) -> list[tuple[str, str]]:
        return [(key, getattr(self, key)) for key in ("approved", "rejected", "on_timeout")]

    def summary(self) -> str:
        return self.text

    def box_note(self) -> str:
        return "four eyes" if self.four_eyes else ""

    def most_seconds(self) -> float:
        return longest_seconds(self.timeout)

    def script_answers(self) -> dict[str, tuple[str, ...]]:
        return {self.id: ("approved", "rejected", "timeout")}

    def start(self, at: Position) -> None:
        text, until = at.render(self.text, escape=str), end_of(at, self.timeout)
        expires = f"{until:%Y-%m-%d %H:%M %Z}, and then the run goes to {self.on_timeout}"
        facts = {"Times out": expires}
        if self.four_eyes:
            facts["Four eyes"] = "Whoever started this run, or changed its data, cannot approve it."
        question = Question(
            problem=Problem.APPROVAL,
            cause=text.strip() or f"Approve {self.id}?",
            evidence=at.cursor.last_choice
            | {"values": values_at(at, paths_in(self.text)), "facts": facts},
        )
        at.ask(question, until)

    def proceed(self, at: Position) -> None:
        at.store_result({"decision": "timeout", "by": None, "note": ""})
        text = f"Nobody decided within {length_in_words(at.cursor, self.timeout)}."
        at.cursor.last_choice = {"facts": {f"Approval at {self.id}": text}}
        at.leave("on_timeout", self.on_timeout, "timeout", text)

    def decide(self, at: Position, answer: Answer) -> bool:
        if answer.problem is not Problem.APPROVAL:
            return False
        if at.cursor.wake_at and at.now >= at.cursor.wake_at:
            detail = "This approval has timed out, so the run is moving on without it."
            raise Refused("timed_out", detail)
        decision = "approved" if answer.action == "approve" else "rejected"
        at.store_result({"decision": decision, "by": answer.by, "note": answer.note})
        text = f"{answer.by} {decision} it.{answer.quoted}"
        at.cursor.last_choice = {"facts": {f"Approval at {self.id}": text}}
        at.leave(decision, getattr(self, decision), "decided", text)
        return True
