"""A strand's cursor and data during one turn, and the moves that every kind of step makes."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from orchestration.core.actions import MAX_RESULT_BYTES
from orchestration.core.errors import Invalid
from orchestration.core.util.values import require_storable, size_exceeds
from workflows.language import templates
from workflows.language.definition import FINISH, ON_END_SCOPE, Step, Workflow
from workflows.language.inputs import with_defaults
from workflows.language.paths import MISSING
from workflows.language.state.commands import Conclusion, Note, StepVisit, Undo
from workflows.language.state.cursor import Cursor, Ending, Phase, Question

MAX_DATA_BYTES = MAX_RESULT_BYTES
_WRITTEN = ("vars", "steps", "failures")


@dataclass
class Position:
    workflow: Workflow
    cursor: Cursor
    data: dict[str, Any]  # input, vars, steps, failures, run, and in a `for_each`, item
    now: datetime
    jitter: Callable[[], float] = lambda: 0
    lineage: str = "run 1"  # begins the keys of writes that name none
    first_names: Mapping[str, str] = field(default_factory=dict)  # of steps that moves renamed
    inherited: Mapping[str, Any] = field(default_factory=dict)  # the part of `data` from above
    notes: list[Note] = field(default_factory=list)
    conclusions: list[Conclusion] = field(default_factory=list)
    undos: list[Undo] = field(default_factory=list)
    is_traced: bool = False
    ended_visits: list[StepVisit] = field(default_factory=list)
    size_checked: bool = False
    deadline_at: datetime | None = None
    # The data as it was loaded, and at most its size, which spares each step weighing it all.
    weighed: tuple[Mapping[str, Any], int] = field(default_factory=lambda: ({}, 0))

    @property
    def step(self) -> Step:
        return self.workflow.bodies[self.cursor.scope].steps[self.cursor.step]

    @property
    def first_name(self) -> str:
        """The step's name in the keys of writes, which a rename must not change."""
        return self.first_names.get(self.cursor.step, self.cursor.step)

    @property
    def owner(self) -> str:
        return self.step.owner or self.cursor.owner or self.workflow.owner

    def own(self, root: str, data: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The `vars`, `steps` or `failures` that this strand wrote itself."""
        values, above = (data or self.data).get(root, {}), self.inherited.get(root, {})
        return {name: each for name, each in values.items() if each is not above.get(name, MISSING)}

    def is_too_large(self, data: Mapping[str, Any] | None = None) -> bool:
        """What a branch inherits has been weighed already."""
        data = data or self.data
        if self.inherited:
            data = {root: self.own(root, data) for root in _WRITTEN}
        loaded, size = self.weighed
        if loaded and not size_exceeds(_changes(data, loaded), MAX_DATA_BYTES - size):
            return False
        return size_exceeds(data, MAX_DATA_BYTES)

    def require_room(self, data: Mapping[str, Any], changed: dict[str, Any]) -> None:
        """Refuses new data that is too large, or that the database could not store."""
        if self.is_too_large(data):
            raise Invalid("too_large", "It would take the run's data past the limit of 4 MB.")
        require_storable(changed)

    def visit_time(self) -> datetime:
        """What now() gives. It is fixed for the visit, so that a resend is the same request."""
        return self.cursor.visit_times.setdefault(self.cursor.step, self.now)

    def render(self, value: Any, **options: Any) -> Any:
        return templates.render(value, self.data, clock=self.visit_time, **options)

    def render_message(self, text: str) -> str:
        return templates.render_message(text, self.data, self.visit_time).strip()

    def begin_visit(self) -> int:
        """Numbers a visit. One that continues a failed visit keeps its number, and so its keys."""
        cursor = self.cursor
        if cursor.step in cursor.unfinished:
            cursor.unfinished.remove(cursor.step)
        else:
            cursor.begun[cursor.step] = cursor.begun.get(cursor.step, 0) + 1
        return cursor.begun[cursor.step]

    def note(
        self, kind: str, text: str, detail: Mapping[str, Any] | None = None, exit: str = ""
    ) -> None:
        enters, self.cursor.entry_noted = not self.cursor.entry_noted, True
        step, scope = self.cursor.step, self.cursor.scope
        self.notes.append(Note(kind, step, text, detail or {}, enters, exit, scope))

    def move(self, phase: Phase, at: datetime | None = None) -> None:
        self.cursor.phase, self.cursor.wake_at = phase, at

    def leave(
        self, exit: str, to: str, kind: str, text: str, detail: Mapping[str, Any] | None = None
    ) -> None:
        if to == FINISH:
            self.end(
                Ending(
                    status="succeeded",
                    cause="Done." if self.cursor.scope == ON_END_SCOPE else "Undone.",
                )
            )
            return
        self.note(kind, text, detail, exit)
        self.end_visit(exit)
        if self.cursor.step not in self.cursor.unfinished:
            self.cursor.visit_times.pop(self.cursor.step, None)
        self.cursor.step, self.cursor.wait_seconds = to, 0
        self.cursor.call = self.cursor.fan = self.cursor.question = None
        self.move(Phase.ARRIVE)

    def end_visit(self, way_out: str) -> None:
        cursor = self.cursor
        if began := cursor.entered_at:
            self.ended_visits.append(StepVisit(cursor.entered, cursor.step, began, way_out))
            cursor.entered_at = None

    def ask(self, question: Question, until: datetime | None = None) -> None:
        self.cursor.question = self.placed(question)
        self.move(Phase.ASK, until)

    def placed(self, question: Question) -> Question:
        """With its step, its owner, and the item that it is about."""
        label, cause = self.cursor.label, question.cause
        cause = f"{label}: {cause}" if label and not cause.startswith(label) else cause
        place = {"cause": cause, "step": self.cursor.step, "owner": self.owner}
        return question.model_copy(update=place)

    def escalate(self, question: Question) -> None:
        self.end(Ending.escalated(self.placed(question)))

    def end(self, ending: Ending) -> None:
        self.note(ending.status, ending.cause)
        self.end_visit(ending.status)
        self.cursor.ending, self.cursor.question = ending, None
        self.move(Phase.ENDED)

    def store_result(self, result: Any) -> None:
        self.data["steps"] = {**self.data["steps"], self.cursor.step: result}
        self.size_checked = False
        self.data, used = with_defaults(
            self.data, self.workflow.defaults, ("steps", self.cursor.step)
        )
        for path, text in used.items():
            self.note("defaulted", text, {"path": path})

    def store_failure(self, failure: dict[str, Any]) -> None:
        self.data["failures"] = {**self.data.get("failures", {}), self.cursor.step: failure}
        self.size_checked = False

    def forget_results(self, step_ids: Collection[str]) -> None:
        results = self.data["steps"]
        self.data["steps"] = {name: each for name, each in results.items() if name not in step_ids}

    def forget_failures(self, step_ids: Collection[str]) -> None:
        if failures := self.data.get("failures"):
            self.data["failures"] = {
                name: each for name, each in failures.items() if name not in step_ids
            }


def _changes(data: Mapping[str, Any], loaded: Mapping[str, Any]) -> list[Any]:
    changes: list[Any] = []
    for root, values in data.items():
        if (before := loaded.get(root, {})) is values:
            continue
        if root in _WRITTEN:
            changes.append({n: each for n, each in values.items() if each is not before.get(n)})
        else:
            changes.append(values)
    return changes
