"""The `set` step: computes values, and keeps them in `vars` for later steps."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from orchestration.core.util.words import as_text, describe, shorten
from workflows.language import form_fields
from workflows.language.form_fields import Group, Part, WayFields
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.spelling import code
from workflows.language.state.position import Position
from workflows.language.steps.base import WAY_ON, Onward


@dataclass(frozen=True, kw_only=True)
class Set(Onward):
    name, example = "set", "{name: value}"
    keys = {
        "set": {"type": "object", "description": "Names and values to write to `vars`."},
        "next": WAY_ON,
    }
    title, about, first_name = "Set variables", "Keeps values for later steps.", "remember"

    values: Mapping[str, Any]

    @classmethod
    def read(cls, section: Section, step: StepOutline, body: BodyOutline) -> Self | None:
        values, onward = section.mapping("set", "{name: value}"), section.way_on("next", step)
        section.note_templates("set")
        step.variables = values or {}
        for name in step.variables:
            if ("." in name and "{{" not in name) or not name.strip():
                section.outline.report(
                    "invalid",
                    f"{code(name)} cannot name a variable: `set` takes plain names, not paths.",
                    "Use a name with no dot. `set: {total: 1}` is then read as `vars.total`.",
                    at=(*section.locate("set"), name),
                    step=step.id,
                )
        if values is None or onward is None:
            return None
        return cls(id=step.id, values=values, next=onward)

    @classmethod
    def form(cls, part: Part, ways: WayFields) -> None:
        part.renamed = form_fields.pairs(
            part, "set", Group(label="Variables"), noun="a variable", least=1
        )
        ways.choose(part, "next")

    def summary(self) -> str:
        return ", ".join(f"{name} = {as_text(value)}" for name, value in self.values.items())

    def start(self, at: Position) -> None:
        values = at.render(dict(self.values))
        data = {**at.data, "vars": {**at.data["vars"], **values}}
        at.require_room(data, values)
        at.data = data
        said = ", ".join(f"{name} to {describe(value)}" for name, value in values.items())
        at.leave("next", self.next, "set", shorten(f"Set {said}.", 500))
