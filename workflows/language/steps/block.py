"""The `block` step: the run stops until a person supplies what is needed."""

from dataclasses import dataclass
from typing import Self

from workflows.language import form_fields
from workflows.language.form_fields import Part, WayFields
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.state.cursor import Problem, Question, with_facts
from workflows.language.state.position import Position
from workflows.language.state.questions import place_of
from workflows.language.steps.base import WAY_ON, Answer, Onward, text_key


@dataclass(frozen=True, kw_only=True)
class Block(Onward):
    name, example = "block", "What is needed"
    keys = {"block": text_key("What a person must supply."), "next": WAY_ON}
    asks_a_person = has_owner = True
    title, about, first_name = "Ask a person", "Stops until someone corrects the data.", "ask"

    text: str

    @classmethod
    def read(cls, section: Section, step: StepOutline, body: BodyOutline) -> Self | None:
        text, onward = section.template("block", "What is needed"), section.way_on("next", step)
        return cls(id=step.id, text=text, next=onward) if text and onward else None

    @classmethod
    def form(cls, part: Part, ways: WayFields) -> None:
        form_fields.message(part, "block", "What is needed")
        ways.choose(part, "next", words="When it is resumed")

    def summary(self) -> str:
        return self.text

    def script_answers(self) -> dict[str, tuple[str, ...]]:
        return {self.id: ("resume", "cancel")}

    def start(self, at: Position) -> None:
        choice = at.cursor.last_choice
        if self.limit:
            count = f"{at.cursor.visits[self.id].count} of {self.limit.visits}"
            tries = {
                "Stop": f"{count}. After the last, the run goes to “{self.limit.then}” instead."
            }
            choice = with_facts(choice, tries)
        question = Question(
            problem=Problem.BLOCK,
            cause=at.render_message(self.text) or f"Stopped at {self.id}.",
            evidence=choice,
            group_title=f"Runs are blocked at {place_of(at)}",
            paths=[row["path"] for row in choice.get("values", [])],
        )
        at.ask(question)

    def decide(self, at: Position, answer: Answer) -> bool:
        if answer.problem is not Problem.BLOCK:
            return False
        at.cursor.last_choice = {}
        at.leave("next", self.next, "decided", f"{answer.by} resumed the run.{answer.quoted}")
        return True
