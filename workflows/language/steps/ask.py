"""The `ask` step: a person fills in a form, within a time."""

from dataclasses import dataclass
from typing import Self

from workflows.language import form_fields
from workflows.language.form_fields import Part, WayFields
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.state.cursor import Problem
from workflows.language.state.position import Position
from workflows.language.steps import prompt
from workflows.language.steps.base import TIMEOUT, WAY_ON, Answer, ResultShape, text_key
from workflows.language.steps.timeouts import length_field, read_timeout


@dataclass(frozen=True, kw_only=True)
class AskPerson(prompt.Prompt):
    name, example = "ask", "What to ask"
    keys = {
        "ask": text_key("What a person is asked."),
        **prompt.KEYS,
        "timeout": TIMEOUT,
        "next": WAY_ON,
        "on_timeout": WAY_ON,
    }
    required = ("timeout", "next", "on_timeout")
    problem, noun = Problem.QUESTION, "question"
    title, about = "Ask a question", "A person fills in a form, within a time."
    first_name = "question"

    next: str

    @classmethod
    def read(cls, section: Section, step: StepOutline, body: BodyOutline) -> Self | None:
        text = section.template("ask", "What to ask")
        shared = prompt.read_shared_keys(section, step)
        timeout = read_timeout(section, step, "an answer")
        onward, on_timeout = section.way_on("next", step), section.way_on("on_timeout", step)
        if not (text and timeout and onward and on_timeout):
            return None
        return cls(
            id=step.id, text=text, timeout=timeout, next=onward, on_timeout=on_timeout, **shared
        )

    @classmethod
    def form(cls, part: Part, ways: WayFields) -> None:
        form_fields.message(part, "ask", "What to ask")
        prompt.shared_fields(part, ways)
        length_field(part, "timeout", "Wait at most")
        ways.choose(part, "next", words="When it is answered")
        ways.choose(part, "on_timeout")

    @classmethod
    def result_shape(cls, step: StepOutline) -> ResultShape:
        optional = ("values",) * (step.form is not None)
        return ResultShape("an answer", ("decision", "by", "note", *optional))

    def exits(self) -> list[tuple[str, str]]:
        return [("next", self.next), ("on_timeout", self.on_timeout)]

    def script_answers(self) -> dict[str, tuple[str, ...]]:
        return {self.id: ("answered", "timeout")}

    def start(self, at: Position) -> None:
        self.put_question(at, {})

    def decide(self, at: Position, answer: Answer) -> bool:
        if answer.problem is not Problem.QUESTION:
            return False
        self.take(at, answer, "answered", way="next")
        return True
