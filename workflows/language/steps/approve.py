"""The `approve` step: a person approves or rejects, within a time."""

from dataclasses import dataclass
from typing import Any, Self

from workflows.language import form_fields
from workflows.language.form_fields import Part, WayFields
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.state.cursor import Problem
from workflows.language.state.position import Position
from workflows.language.steps import prompt
from workflows.language.steps.base import (
    TIMEOUT,
    WAY_ON,
    Answer,
    ResultShape,
    count_key,
    flag_key,
    text_key,
)
from workflows.language.steps.timeouts import length_field, read_timeout

LARGEST_QUORUM = 20
FOUR_EYES = "Four eyes"  # the label of that fact in an approval's evidence


@dataclass(frozen=True, kw_only=True)
class Approve(prompt.Prompt):
    name, example = "approve", "What to decide"
    keys = {
        "approve": text_key("What a person must decide."),
        **prompt.KEYS,
        "quorum": count_key("How many different people must approve.", LARGEST_QUORUM),
        "timeout": TIMEOUT,
        "approved": WAY_ON,
        "rejected": WAY_ON,
        "on_timeout": WAY_ON,
        "four_eyes": flag_key("Whoever started or changed the run cannot approve."),
    }
    required = ("timeout", "approved", "rejected", "on_timeout")
    problem, noun = Problem.APPROVAL, "approval"
    title, about = "Ask for approval", "A person approves or rejects, within a time."
    first_name, onward = "approval", "approved"

    approved: str
    rejected: str
    four_eyes: bool = False
    quorum: int = 1

    @classmethod
    def read(cls, section: Section, step: StepOutline, body: BodyOutline) -> Self | None:
        text, four_eyes = section.template("approve", "What to decide"), section.flag("four_eyes")
        shared = prompt.read_shared_keys(section, step)
        quorum = section.count("quorum", most=LARGEST_QUORUM)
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
            quorum=quorum or 1,
            **shared,
        )

    @classmethod
    def form(cls, part: Part, ways: WayFields) -> None:
        form_fields.message(part, "approve", "What to decide")
        prompt.shared_fields(part, ways)
        form_fields.count(part, "quorum", "People who must approve", default="1")
        part.flag("four_eyes", "Not by whoever started the run or changed its data")
        length_field(part, "timeout", "Wait at most")
        for key in ("approved", "rejected", "on_timeout"):
            ways.choose(part, key)

    @classmethod
    def result_shape(cls, step: StepOutline) -> ResultShape:
        has_quorum = not isinstance(step.step, Approve) or step.step.quorum > 1
        optional = ("values",) * (step.form is not None) + ("approvers",) * has_quorum
        return ResultShape("an approval", ("decision", "by", "note", *optional))

    @property
    def terms(self) -> tuple[Any, ...]:
        return (*super().terms, self.quorum)

    def exits(self) -> list[tuple[str, str]]:
        return [(key, getattr(self, key)) for key in ("approved", "rejected", "on_timeout")]

    def box_note(self) -> str:
        notes = {f"{self.quorum} people": self.quorum > 1, "four eyes": self.four_eyes}
        return ", ".join(note for note, applies in notes.items() if applies)

    def script_answers(self) -> dict[str, tuple[str, ...]]:
        return {self.id: ("approved", "rejected", "timeout")}

    def start(self, at: Position) -> None:
        four_eyes = "Whoever started this run, or changed its data, cannot approve it."
        self.put_question(at, {FOUR_EYES: four_eyes} if self.four_eyes else {}, self.quorum)

    def decide(self, at: Position, answer: Answer) -> bool:
        if answer.problem is not Problem.APPROVAL:
            return False
        decision = "approved" if answer.action == "approve" else "rejected"
        self.take(at, answer, decision, way=decision)
        return True
