"""The `end` step: finishes a run, a branch or an item, with a status and an output."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from orchestration.core.util.words import shorten
from workflows.language import form_fields, typed_values
from workflows.language.form_fields import Field, Part, WayFields
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.spelling import code, keyword, listed
from workflows.language.state.cursor import Ending, Problem, Question
from workflows.language.state.position import Position
from workflows.language.state.questions import place_of
from workflows.language.steps.base import StepKind, flag_key, text_key

LONGEST_REASON = 1000
_STATUSES: dict[str, Literal["succeeded", "failed", "cancelled"]] = {
    "succeeded": "succeeded",
    "failed": "failed",
    "cancelled": "cancelled",
    "canceled": "cancelled",
}
_TELLING = [
    ("", "The owner gets an alert"),
    ("escalate", "It goes to the inbox as an escalation"),
    ("quiet", "Nobody"),
]


@dataclass(frozen=True, kw_only=True)
class End(StepKind):
    name, example = "end", "succeeded"
    keys = {
        "end": {"enum": ["succeeded", "failed", "cancelled"]},
        "output": {"description": "What the run, branch or item hands back."},
        "reason": text_key("Why it ends this way. It may hold {{ }}."),
        "quiet": flag_key("This failure alerts nobody."),
        "escalate": flag_key("This failure opens an escalation."),
    }
    required, ends = (), True
    title, about = "End", "Finishes the run, with an output if you wish."
    first_name, starts_with, onward = "done", {"end": "succeeded"}, ""

    status: Literal["succeeded", "failed", "cancelled"]
    output: Any = None
    reason: str = ""
    quiet: bool = False
    escalate: bool = False

    @classmethod
    def read(cls, section: Section, step: StepOutline, body: BodyOutline) -> Self | None:
        section.note_templates("output")
        reason = section.template("reason", "The card was declined.")
        quiet, escalate = section.flag("quiet"), section.flag("escalate")
        written = section.text("end", "succeeded")
        if written is None:
            return None
        status = _STATUSES.get(keyword(written))
        if status is None:
            statuses = dict.fromkeys(_STATUSES.values())
            fix = section.outline.speller.advice(written, statuses, f"Use {listed(statuses)}.")
            section.report("end", f"A run cannot end as {code(written)}.", fix)
            return None
        if status != "failed" and (quiet or escalate):
            key = "quiet" if quiet else "escalate"
            section.report(key, f"{code(key)} goes only with `end: failed`.", "Remove it.")
        elif quiet and escalate:
            section.report("quiet", "A failure cannot be both quiet and escalated.", "Remove one.")
        return cls(
            id=step.id,
            status=status,
            output=section.get("output"),
            reason=reason or "",
            quiet=bool(quiet),
            escalate=bool(escalate),
        )

    @classmethod
    def form(cls, part: Part, ways: WayFields) -> None:
        statuses = [(each, each.capitalize()) for each in ("succeeded", "failed", "cancelled")]
        asked = Field(
            label="End as", widget="select", options=statuses, required=True, reshapes=True
        )
        status = part.bind("end", asked, show=lambda value: keyword(typed_values.show_text(value)))
        is_failure = keyword(str(status)) == "failed"
        if is_failure or part.get("reason") is not None:
            form_fields.message(part, "reason", "Reason", required=False)
        _who_is_told(part, is_failure)
        form_fields.data(part, "output", "Output")

    def summary(self) -> str:
        return self.status

    def start(self, at: Position) -> None:
        output = at.render(self.output)
        at.require_room({"vars": {"output": output}, "steps": {}}, {"output": output})
        what = "It" if at.cursor.scope else "The run"
        cause = f"{what} reached its end “{self.id}”, and ended as {self.status}."
        if self.reason:
            cause += f" {shorten(at.render_message(self.reason), LONGEST_REASON)}"
        ending = Ending(status=self.status, cause=cause, output=output)
        if self.escalate:
            ending.escalation = self._failure(at, cause)
        elif self.status == "failed" and not (self.quiet or at.cursor.scope):
            # A branch's failure is for the step around it to deal with.
            ending.alert = self._failure(at, cause)
        at.end(ending)

    def _failure(self, at: Position, cause: str) -> Question:
        question = Question(
            problem=Problem.ENDED_AS_FAILED,
            cause=cause,
            evidence=at.cursor.last_choice if self.escalate else {},
            group_title=f"Runs end as failed at {place_of(at)}",
        )
        return at.placed(question)


def _who_is_told(part: Part, is_failure: bool) -> None:
    shown = next(
        (key for key in ("escalate", "quiet") if typed_values.show_flag(part.get(key))), ""
    )
    asked = Field(label="Who is told", widget="select", options=_TELLING)
    chosen = part.ask("told", asked, shown) if is_failure else ""
    if chosen != shown:
        for key in ("escalate", "quiet"):
            part.put(key, key == chosen or None)
