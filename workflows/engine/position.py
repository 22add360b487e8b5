"""A strand's cursor and data during one turn, and the moves that every kind of step shares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from orchestration.core.values import MEGABYTE
from workflows.engine.cursor import Cursor, Ending, Phase, Question
from workflows.engine.needs import Conclusion, Note
from workflows.language.definition import Step, Workflow

MAX_DATA_BYTES = 4 * MEGABYTE


@dataclass
class Position:
    workflow: Workflow
    cursor: Cursor
    data: dict[str, Any]  # input, vars, steps and run
    now: datetime
    luck: Callable[[], float] = lambda: 0
    strand: str = ""
    notes: list[Note] = field(default_factory=list)
    conclusions: list[Conclusion] = field(default_factory=list)
    size_checked: bool = False

    @property
    def step(self) -> Step:
        return self.workflow.steps[self.cursor.step]

    def note(
        self, kind: str, text: str, detail: Mapping[str, Any] | None = None, exit: str = ""
    ) -> None:
        enters, self.cursor.entry_noted = not self.cursor.entry_noted, True
        self.notes.append(Note(kind, self.cursor.step, text, detail or {}, enters, exit))

    def move(self, phase: Phase, at: datetime | None = None) -> None:
        self.cursor.phase, self.cursor.wake_at = phase, at

    def leave(
        self, exit: str, to: str, kind: str, text: str, detail: Mapping[str, Any] | None = None
    ) -> None:
        self.note(kind, text, detail, exit)
        self.cursor.step = to
        self.cursor.call = self.cursor.question = None
        self.move(Phase.ARRIVE)

    def ask(self, question: Question, until: datetime | None = None) -> None:
        self.cursor.question = question
        self.move(Phase.ASK, until)

    def end(self, ending: Ending) -> None:
        self.note(ending.status, ending.cause)
        self.cursor.ending, self.cursor.question = ending, None
        self.move(Phase.ENDED)

    def store_result(self, result: Any) -> None:
        self.data["steps"] = {**self.data["steps"], self.cursor.step: result}
        self.size_checked = False
