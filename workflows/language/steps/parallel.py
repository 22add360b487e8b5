"""The `parallel` step: runs several named branches at once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from workflows.language.definition import Body, Step, Workflow
from workflows.language.form_fields import Field, Group, Part, WayFields
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.spelling import code
from workflows.language.state.position import Position
from workflows.language.steps.base import ResultShape, reference
from workflows.language.steps.fan_out import (
    BODY_EXAMPLE,
    SHARED_KEYS,
    Earlier,
    Fan,
    Finished,
    read_branch,
    read_shared,
    shared_fields,
)
from workflows.language.steps.wait_for import WaitFor
from workflows.language.tree import same


@dataclass(frozen=True, kw_only=True)
class Parallel(Fan):
    name, example, nouns = "parallel", f"{{NAME: {BODY_EXAMPLE}}}", ("branch", "branches")
    keys = {
        "parallel": {
            "type": "object",
            "minProperties": 1,
            "additionalProperties": reference("body"),
        },
        **SHARED_KEYS,
    }
    title, about, first_name = "Side by side", "Runs several branches at once.", "together"

    @classmethod
    def read(cls, section: Section, step: StepOutline, body: BodyOutline) -> Self | None:
        written = section.mapping("parallel", cls.example)
        if written == {}:
            section.report("parallel", "There are no branches.", f"Write it like `{cls.example}`.")
        for name, value in (written or {}).items():
            at = (*section.locate("parallel"), name)
            if (
                isinstance(value, dict)
                and 0 < len(name.strip()) <= 100
                and name not in ("start", "steps")
            ):
                read_branch(Section(section.outline, value, at, step.id), name, step, body)
            else:
                message = f"{code(name)} is not a branch: a short name, with a body under it."
                fix = f"Write it like `parallel: {cls.example}`."
                section.outline.report("invalid", message, fix, at=at, step=step.id)
        shared = read_shared(section, step, body, at_once=len(written or ()))
        return cls(id=step.id, **shared) if shared else None

    @classmethod
    def form(cls, part: Part, ways: WayFields) -> None:
        written = part.get("parallel") if isinstance(part.get("parallel"), dict) else {}
        old = [{"name": name, "body": body} for name, body in written.items()]
        group = Group(label="Branches", help="Add each branch's steps on the graph, after saving.")
        new: dict[str, Any] = {}
        for row in part.rows("parallel", group, old, noun="a branch", least=1 if old else 2):
            asked = Field(label="Branch name", required=True)
            name = row.ask("name", asked, row.value.get("name", ""))
            if name in (*new, "start", "steps") and part.typing.is_saving:
                asked.error = asked.error or f"{code(name)} is taken."
            if row.value and name != row.value["name"]:
                part.renamed[row.value["name"]] = name
            new[name] = row.value.get("body") or {"steps": {}}
        if not same(new, written):
            part.put("parallel", new)
        shared_fields(part, ways, "all")

    @classmethod
    def result_shape(cls, step: StepOutline) -> ResultShape | None:
        return ResultShape("that `parallel`", tuple(step.bodies)) if step.bodies else None

    def summary(self) -> str:
        is_limited = self.concurrency < len(self.bodies)
        return f"{self.concurrency} at a time" if is_limited else "all at once"

    def drawn_bodies(self) -> Mapping[str, Body]:
        return self.bodies

    def most_branches(self, workflow: Workflow) -> int:
        return len(self.bodies)

    def start(self, at: Position) -> None:
        super().start(at)
        # An earlier visit's events and failures must not pass for those of this one.
        outer = at.workflow.bodies[at.cursor.scope].steps
        inner = [step for step in self._handed_back() if step.id not in outer]
        at.forget_results({step.id for step in inner if isinstance(step, WaitFor)})
        at.forget_failures({step.id for step in inner})

    def _handed_back(self) -> Iterator[Step]:
        """The steps inside it, whose results it hands back."""
        for body in self.bodies.values():
            for step in body.steps.values():
                yield step
                if isinstance(step, Parallel):
                    yield from step._handed_back()

    def parts(
        self, at: Position, earlier: Sequence[Earlier]
    ) -> Iterable[tuple[int, str, dict[str, Any], Body]]:
        return ((slot, name, {}, body) for slot, (name, body) in enumerate(self.bodies.items()))

    def gather(self, at: Position, finished: Iterable[Finished]) -> None:
        branches = list(finished)
        for branch in branches:
            at.data["steps"] = {**at.data["steps"], **branch.results}
            if branch.failures:
                at.data["failures"] = {**at.data.get("failures", {}), **branch.failures}
        at.store_result({branch.name: branch.output for branch in branches})

    def blame(self, name: str, position: int) -> tuple[str, list[str]]:
        return f"The branch “{name}”", []
