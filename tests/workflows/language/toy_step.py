"""A whole kind of step in one module: `steep` waits some minutes, and has a result."""

from dataclasses import dataclass
from datetime import timedelta

from workflows.language import form_fields
from workflows.language.state.cursor import Phase
from workflows.language.steps.base import WAY_ON, ResultShape, StepKind, WaitReason, count_key


@dataclass(frozen=True, kw_only=True)
class Steep(StepKind):
    name, example = "steep", "3"
    keys = {"steep": count_key("Minutes in the pot.", 10), "brewed": WAY_ON}
    required, onward = ("brewed",), "brewed"
    waits = has_result = True
    title, about, first_name = "Steep tea", "Waits until the tea is ready.", "tea"

    minutes: int
    brewed: str

    @classmethod
    def read(cls, section, step, body):
        minutes, brewed = section.count("steep", most=10), section.way_on("brewed", step)
        return cls(id=step.id, minutes=minutes, brewed=brewed) if minutes and brewed else None

    @classmethod
    def form(cls, part, ways):
        form_fields.count(part, "steep", "Minutes in the pot")
        ways.choose(part, "brewed")

    @classmethod
    def result_shape(cls, step):
        return ResultShape("a pot of tea", ("strength",))

    def exits(self):
        return [("brewed", self.brewed)]

    def summary(self):
        return f"{self.minutes} minutes in the pot"

    def most_seconds(self):
        return self.minutes * 60

    def start(self, at):
        at.note("waiting", "Steeping.")
        at.move(Phase.SLEEP, at.now + timedelta(minutes=self.minutes))

    def proceed(self, at):
        at.store_result({"strength": self.minutes * 10})
        at.leave("brewed", self.brewed, "done", "It is ready.")

    def wait_reason(self, cursor):
        return WaitReason("The tea is steeping.")
