"""The `if` and `switch` steps: choose a way on by conditions that are true, false or unknown."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from orchestration.core.util.words import counted, shorten
from workflows.language.condition_fields import condition
from workflows.language.conditions import Condition
from workflows.language.form_fields import Group, Part, WayFields
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.state import questions
from workflows.language.state.position import Position
from workflows.language.steps.base import WAY_ON, StepKind, object_key, text_key

_CONDITION = text_key("A condition: true, false or unknown.")
_OTHER_WAYS = {
    "else": WAY_ON,
    "unknown": text_key("The step to go to if data is missing or of the wrong type."),
}


@dataclass(frozen=True, kw_only=True)
class Case:
    when: Condition
    then: str


@dataclass(frozen=True, kw_only=True)
class Switch(StepKind):
    name, example = "switch", "[{when: input.total > 100, then: STEP}]"
    keys = {
        "switch": {
            "type": "array",
            "minItems": 1,
            "items": object_key({"when": _CONDITION, "then": WAY_ON}, "when", "then"),
        },
        **_OTHER_WAYS,
    }
    required: ClassVar[tuple[str, ...]] = ("else", "unknown")
    title, about = "Several cases", "Takes the first case that holds."
    first_name, onward = "choose", "else"

    cases: tuple[Case, ...]
    otherwise: str
    unknown: str

    @classmethod
    def read(cls, section: Section, step: StepOutline, body: BodyOutline) -> Self | None:
        example = "{when: input.total > 100, then: STEP}"
        if section.get("switch") == []:
            section.report("switch", "The switch has no cases.", f"Add one, like `{example}`.")
        cases = []
        written = section.sections("switch", example)
        for number, case in enumerate(written, 1):
            if case:
                case.allow(("when", "then"), "a case")
                case.require("when", "input.total > 100")
                cases.append(_read_case(case, "when", step, f"case {number}"))
        step.lacks_an_exit |= not written or None in written
        return cls._with_cases(cases, section, step)

    @classmethod
    def _with_cases(
        cls, cases: list[Case | None], section: Section, step: StepOutline
    ) -> Self | None:
        otherwise, unknown = section.way_on("else", step), section.way_on("unknown", step)
        if otherwise is None or unknown is None or None in cases:
            return None
        return cls(
            id=step.id, cases=tuple(filter(None, cases)), otherwise=otherwise, unknown=unknown
        )

    @classmethod
    def form(cls, part: Part, ways: WayFields) -> None:
        cases = Group(label="Cases", style="boxes", help="The first that is not false decides.")
        rows = part.listed("switch", cases, noun="a case", least=1, is_ranked=True)
        for number, case in enumerate(rows, 1):
            condition(case, "when", f"Case {number}")
            ways.choose(case, "then", f"case {number}", words="If it holds")
        ways.choose(part, "else", words="If none holds")
        ways.choose(part, "unknown")

    def case_label(self, index: int) -> str:
        return f"case {index + 1}"

    def exits(self) -> list[tuple[str, str]]:
        cases = [(self.case_label(index), case.then) for index, case in enumerate(self.cases)]
        return [*cases, ("else", self.otherwise), ("unknown", self.unknown)]

    def summary(self) -> str:
        return f"first match of {counted(len(self.cases), 'case')}"

    def arrow_conditions(self) -> dict[str, str]:
        return {self.case_label(index): case.when.text for index, case in enumerate(self.cases)}

    def start(self, at: Position) -> None:
        seen: dict[str, Any] = {}
        label, target, reason = "else", self.otherwise, ""
        condition, verdict = "; ".join(case.when.text for case in self.cases), "false"
        for index, case in enumerate(self.cases):
            evaluation = case.when.evaluate(at.data, at.visit_time)
            seen |= evaluation.seen
            if evaluation.value is not False:
                condition, reason = case.when.text, evaluation.reason
                if evaluation.value:
                    label, target, verdict = self.case_label(index), case.then, "true"
                else:
                    label, target, verdict = "unknown", self.unknown, "unknown"
                break
        at.cursor.last_choice = {
            "condition": {"step": self.id, "text": condition, "result": verdict, "reason": reason},
            "values": questions.values_seen(seen),
        }
        text = f"“{shorten(condition)}” is {verdict}, so the run goes to {target}."
        at.leave(label, target, "choice", text, {"values": at.cursor.last_choice["values"]})


@dataclass(frozen=True, kw_only=True)
class If(Switch):
    """A switch with one case."""

    name, example = "if", "input.total > 100"
    keys = {"if": _CONDITION, "then": WAY_ON, **_OTHER_WAYS}
    required = ("then", "else", "unknown")
    title, about = "Condition", "Goes one of three ways: yes, no, or cannot tell."
    first_name, onward = "check", "then"

    @classmethod
    def read(cls, section: Section, step: StepOutline, body: BodyOutline) -> Self | None:
        return cls._with_cases([_read_case(section, "if", step, "then")], section, step)

    @classmethod
    def form(cls, part: Part, ways: WayFields) -> None:
        condition(part, "if", "Condition")
        for key in ("then", "else", "unknown"):
            ways.choose(part, key)

    def case_label(self, index: int) -> str:
        return "then"

    def summary(self) -> str:
        return self.cases[0].when.text

    def arrow_conditions(self) -> dict[str, str]:
        return {}


def _read_case(section: Section, key: str, step: StepOutline, label: str) -> Case | None:
    when, then = section.condition(key), section.way_on("then", step, label)
    return Case(when=when, then=then) if when and then else None
