"""Collects the steps of a plan while the rules read its question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from workflows.planner.steps import MAX_STEPS, TOO_LONG, CannotPlan, Step, value_of
from workflows.planner.tools.calculate import CALCULATE


@dataclass
class Draft:
    steps: list[Step] = field(default_factory=list)
    after: list[str] = field(default_factory=list)  # what the next clause must follow
    # What “them” and “it” mean in the next clause.
    figures: list[str] = field(default_factory=list)
    latest: list[str] = field(default_factory=list)
    frames: list[Any] = field(default_factory=list)  # what the clause before was about

    def add(self, tool: str, args: Mapping[str, Any], role: str = "") -> str:
        if len(self.steps) == MAX_STEPS:
            raise CannotPlan(TOO_LONG)
        step = Step(id=f"s{len(self.steps) + 1}", tool=tool, args=dict(args), role=role)
        step.after = [] if step.reads else list(self.after)
        self.steps.append(step)
        return step.id

    def once(self, tool: str, args: Mapping[str, Any]) -> str:
        """For a read, whose answer a second call would only repeat."""
        call = (tool, args, self.after)
        same = (step.id for step in self.steps if (step.tool, step.args, step.after) == call)
        return next(same, None) or self.add(tool, args)

    def calculate(self, expression: str, role: str = "") -> str:
        args = {"expression": expression}
        same = (step.id for step in self.steps if role and (step.args, step.role) == (args, role))
        return next(same, None) or self.add(CALCULATE.name, args, role)

    def combine(self, role: str, ids: Sequence[str]) -> str:
        if len(ids) < 2:
            raise CannotPlan(f"The {role} takes two figures or more, and I found only one.")
        values = [value_of(each) for each in ids]
        listed, added = ", ".join(values), " + ".join(values)
        spread = (
            f"abs({values[0]} - {values[1]})" if len(ids) == 2 else f"max({listed}) - min({listed})"
        )
        average = f"round(({added}) / {len(ids)}, 2)"
        return self.calculate(
            {"difference": spread, "total": added, "average": average}[role], role
        )
