"""What every kind of step must say of itself, and the registry of kinds."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from orchestration.core.errors import Invalid
from orchestration.core.util.registry import Registry
from workflows.language.definition import ESCALATE, REVIEW, Body, Step
from workflows.language.findings import Severity
from workflows.language.form_fields import Part, WayFields
from workflows.language.outline import BodyOutline, Exit, StepOutline
from workflows.language.sections import Section
from workflows.language.spelling import code, keyword
from workflows.language.state.commands import Command
from workflows.language.state.cursor import Cursor, Problem
from workflows.language.state.position import Position

Schema = dict[str, Any]  # JSON Schema
ANY_TEXT: Schema = {"type": ["string", "number", "boolean"]}


def text_key(description: str, **more: Any) -> Schema:
    return {**ANY_TEXT, "description": description, **more}


def duration_key(description: str) -> Schema:
    return {"type": "string", "description": description, "examples": ["30s", "5m", "2h", "14d"]}


def count_key(description: str, most: int) -> Schema:
    return {"type": "integer", "minimum": 1, "maximum": most, "description": description}


def flag_key(description: str) -> Schema:
    return {"type": "boolean", "description": description}


def object_key(properties: Schema, *required: str, **more: Any) -> Schema:
    closed = {"type": "object", "properties": properties, "additionalProperties": False}
    return closed | ({"required": list(required)} if required else {}) | more


def reference(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


WAY_ON = text_key("The step to go to.")
TIMEOUT = duration_key("How long to wait.")
ON_FAILURE = text_key("`review`, `escalate` or a step.", examples=[REVIEW, ESCALATE])


class ResultShape(NamedTuple):
    """The fields that later steps can read as `steps.ID.FIELD`."""

    holder: str  # names the result in a finding
    fields: tuple[str, ...]
    severity: Severity = "error"  # of reading any other field


class WaitReason(NamedTuple):
    cause: str
    evidence: Mapping[str, Any] = {}
    next_action: str = ""  # if a person could do anything about it


class Answer(NamedTuple):
    """What a person said to a strand's question."""

    problem: Problem
    action: str
    by: str
    note: str
    changed: Sequence[str]  # the paths that their patch changed
    values: Mapping[str, Any] = {}  # that fit the question's form
    approvers: Sequence[str] = ()  # all of a quorum

    @property
    def quoted(self) -> str:
        return f" “{self.note}”" if self.note else ""


@dataclass(frozen=True, kw_only=True)
class StepKind(Step, ABC):
    """A subclass is a kind of step, and an instance is one step of a workflow.

    The reader, checker, graph, builder, simulator and engine learn all that is particular to a
    kind from here. Pass a new subclass to `register`.
    """

    do_not_call_in_templates: ClassVar = True

    # In a file
    name: ClassVar[str]  # the key that marks a step as one of this kind
    example: ClassVar[str]  # of that key's value
    keys: ClassVar[Mapping[str, Schema]]  # all that it takes, in the order of writing
    required: ClassVar[tuple[str, ...]] = ("next",)

    # For the checker
    ends: ClassVar = False
    waits: ClassVar = False
    asks_a_person: ClassVar = False
    has_result: ClassVar = False

    # In the builder
    title: ClassVar[str]
    about: ClassVar[str]
    first_name: ClassVar[str]  # what a new step is called at first
    starts_with: ClassVar[Mapping[str, Any]] = {}
    onward: ClassVar = "next"  # the way that keeps the old path, when it is put between two steps
    has_owner: ClassVar = False

    @classmethod
    @abstractmethod
    def read(cls, section: Section, step: StepOutline, body: BodyOutline) -> Self | None:
        """Reports each fault to the section, and returns the step if it is well formed."""

    @classmethod
    @abstractmethod
    def form(cls, part: Part, ways: WayFields) -> None:
        """Adds its fields to the builder's form."""

    @classmethod
    def first_keys(cls, owner: str) -> dict[str, Any]:
        """What the builder gives a new step, in a workflow with that owner."""
        return dict(cls.starts_with)

    @abstractmethod
    def summary(self) -> str:
        """The line under its name in a diagram."""

    @abstractmethod
    def start(self, at: Position) -> None:
        """Does its work and leaves, or moves the strand to a phase in which it waits."""

    def proceed(self, at: Position) -> Command | None:
        """Goes on from the phase that `start` chose, once its time has come."""
        raise NotImplementedError(f"A {self.name} step has no phase {at.cursor.phase}.")

    def decide(self, at: Position, answer: Answer) -> bool:
        """Acts on the answer to a question of its own. False for any other question."""
        return False

    def wait_reason(self, cursor: Cursor) -> WaitReason | None:
        """What "why" says of a run that is waiting here."""
        return None

    @classmethod
    def result_shape(cls, step: StepOutline) -> ResultShape | None:
        return None

    @classmethod
    def time_conflicts(cls, step: StepOutline) -> Iterator[tuple[str, str]]:
        """A warning and its fix, for each two times of the step that contradict each other."""
        yield from ()

    def most_calls(self) -> int:
        """In one visit, apart from the steps inside it."""
        return 0

    def most_seconds(self) -> float:
        """Of one visit, apart from the steps inside it."""
        return 0

    def script_answers(self) -> dict[str, tuple[str, ...]]:
        """Each key that a simulation's script may have for it, and the answers that it takes."""
        return {}

    def box_label(self) -> str:
        """The word above its name in a diagram, which also chooses the box's colour."""
        return self.name

    def box_note(self) -> str:
        return ""

    def arrow_conditions(self) -> dict[str, str]:
        """By the label of a way on, the condition to write on its arrow."""
        return {}

    def drawn_bodies(self) -> Mapping[str, Body]:
        """By title, those that are drawn inside its box."""
        return {}


@dataclass(frozen=True, kw_only=True)
class Onward(StepKind):
    """A kind of step that has a `next`."""

    next: str

    def exits(self) -> list[tuple[str, str]]:
        return [("next", self.next)]


@dataclass(frozen=True, kw_only=True)
class Fallible(Onward):
    """A kind of step that can fail, and then gets one review unless `on_failure` says otherwise."""

    has_result = has_owner = True

    on_failure: str = REVIEW  # REVIEW, ESCALATE or a step

    def exits(self) -> list[tuple[str, str]]:
        if self.on_failure in (REVIEW, ESCALATE):
            return super().exits()
        return [*super().exits(), ("on_failure", self.on_failure)]

    @property
    def most_rounds(self) -> int:
        return 2 if self.on_failure == REVIEW else 1

    @abstractmethod
    def rerun(self, at: Position, correction: str) -> None:
        """Begins the second round, after its review."""

    def decide(self, at: Position, answer: Answer) -> bool:
        if answer.action != "retry":
            return False
        if not (answer.changed or answer.note):
            raise Invalid("note_required", "That patch changes nothing. What did you change?")
        what = f" changed {', '.join(answer.changed)}." if answer.changed else ":"
        self.rerun(at, f"{answer.by}{what}{answer.quoted}")
        return True

    def script_answers(self) -> dict[str, tuple[str, ...]]:
        return {f"{self.id}.review": ("retry", "close")}


KINDS = Registry[type[StepKind]]("kind of step")


def register(kind: type[StepKind]) -> None:
    KINDS.add(kind.name, kind)


def kind_of(step: StepOutline) -> type[StepKind]:
    """The base class stands for a step whose kind cannot be told."""
    return KINDS.get(step.kind or "", StepKind)


def as_kind(step: Step) -> StepKind:
    """Every step is read by its kind, and so is an instance of it."""
    assert isinstance(step, StepKind)
    return step


def read_on_failure(section: Section, step: StepOutline, steps: Collection[str]) -> str:
    written = section.text("on_failure", REVIEW)
    if written is None:
        step.lacks_an_exit |= "on_failure" in section
        return REVIEW
    recovery = keyword(written)
    if recovery not in (REVIEW, ESCALATE):
        step.exits.append(Exit("on_failure", written, section.line("on_failure")))
        return written
    spellings = (written, recovery, recovery.title(), recovery.upper())
    if namesake := next((name for name in spellings if name in steps), None):
        section.report(
            "on_failure",
            f"`on_failure: {written}` could mean the built-in {recovery} "
            f"or the step named {code(namesake)}.",
            f"Rename that step, for example to `{recovery}_by_hand`.",
        )
        step.lacks_an_exit = True
    return recovery
