"""What `parallel` and `for_each` steps share: starting their branches, and joining them."""

import hashlib
import json
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from workflows.language import definition, form_fields
from workflows.language.definition import ESCALATE, REVIEW, Body, Workflow
from workflows.language.form_fields import Part, WayFields
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.state.commands import Command, Fork, Join
from workflows.language.state.cursor import Cursor, Ending, FanProgress, Phase, Problem, Question
from workflows.language.state.position import Position
from workflows.language.state.questions import place_of, values_at
from workflows.language.steps.base import ON_FAILURE, WAY_ON, Fallible, count_key, read_on_failure
from workflows.language.steps.bodies import read_body, whole_body

MAX_CONCURRENCY = 100
BODY_EXAMPLE = "{start: STEP, steps: {STEP: {end: succeeded}}}"
SHARED_KEYS = {
    "next": WAY_ON,
    "on_failure": ON_FAILURE,
    "concurrency": count_key("How many run at once.", MAX_CONCURRENCY),
}


class Earlier(NamedTuple):
    """A branch of this same visit, from before it failed."""

    slot: int
    listed: str
    given: Mapping[str, Any]
    succeeded: bool
    kept: bool  # its output is at hand, so it need not run again


@dataclass(frozen=True)
class Branch:
    position: int
    slot: int
    name: str
    given: dict[str, Any]
    cursor: Cursor | None  # None if it has succeeded already


class Finished(NamedTuple):
    name: str
    output: Any
    results: Mapping[str, Any] = {}
    failures: Mapping[str, Any] = {}


@dataclass(frozen=True, kw_only=True)
class Fan(Fallible):
    """Runs bodies side by side, and goes on once all have ended."""

    nouns: ClassVar[tuple[str, str]]  # for one of its branches, and for several

    bodies: Mapping[str, Body]
    concurrency: int

    @abstractmethod
    def parts(
        self, at: Position, earlier: Sequence[Earlier]
    ) -> Iterable[tuple[int, str, dict[str, Any], Body]]:
        """The slot, name, own data and body of each branch."""

    @abstractmethod
    def gather(self, at: Position, finished: Iterable[Finished]) -> None:
        """Stores what its branches hand back."""

    @abstractmethod
    def blame(self, name: str, position: int) -> tuple[str, list[str]]:
        """Words for a branch that failed, and the paths that a person may want to correct."""

    @abstractmethod
    def most_branches(self, workflow: Workflow) -> int: ...

    def inner_bodies(self) -> list[Body]:
        return list(self.bodies.values())

    def start(self, at: Position) -> None:
        at.cursor.fan = FanProgress(visit=at.begin_visit())
        at.move(Phase.FORK)

    def proceed(self, at: Position) -> Command | None:
        return Fork() if at.cursor.phase is Phase.FORK else Join()

    def rerun(self, at: Position, correction: str) -> None:
        _progress(at).correction = correction
        at.note("retry", f"Review: retry. {correction}")
        at.move(Phase.FORK)

    def plan(self, at: Position, earlier: Sequence[Earlier]) -> Iterator[Branch]:
        """The branches to have. A slot names a branch's writes, so a rerun repeats none of them."""
        done, left, total = {each.slot for each in earlier if each.kept}, 0, 0
        for slot, name, given, body in self.parts(at, earlier):
            cursor = Cursor(
                step=body.start,
                scope=body.scope,
                path=path_of(at, slot),
                listed=digest(given["item"]) if given else "",
                round=at.cursor.entered * 2 + bool(_progress(at).correction),
                label=", ".join(filter(None, [at.cursor.label, name if given else ""])),
                owner=self.owner or at.cursor.owner,
                broadcasts=dict(at.cursor.broadcasts),
            )
            yield Branch(total, slot, name, given, None if slot in done else cursor)
            total, left = total + 1, left + (slot not in done)
        pace = f", {self.concurrency} at a time" if left > self.concurrency else ""
        share = f", of {total:,} in all" if left < total else ""
        at.note("forked", f"Started {left:,} {self.nouns[left != 1]}{pace}{share}.")
        at.move(Phase.JOIN)

    def succeeded(self, at: Position, finished: Iterable[Finished]) -> None:
        self.gather(at, finished)
        at.cursor.last_choice = {}
        at.forget_failures([self.id])
        at.leave("next", self.next, "done", "All have succeeded.")

    def failed(self, at: Position, name: str, position: int, ending: Ending) -> Question | None:
        """Acts on the first branch that did not succeed. Returns any escalation to open now."""
        progress, (who, paths) = _progress(at), self.blame(name, position)
        told = ending.cause if who in ending.cause else f"{who} of “{self.id}”: {ending.cause}"
        if self.on_failure not in (REVIEW, ESCALATE):
            at.cursor.unfinished.append(self.id)
            at.store_failure({"message": told, "kind": "persistent", "attempts": 1})
            at.cursor.last_choice = {"facts": {f"Failure in {self.id}": told}}
            text = f"{told} So the run goes to {self.on_failure}."
            at.leave("on_failure", self.on_failure, "failure", text)
            return ending.escalation
        if ending.escalation or ending.reported or ending.status == "cancelled":
            at.end(ending.model_copy(update={"cause": told, "output": None}))
        elif self.on_failure == REVIEW and not progress.correction:
            progress.first_failure = told
            at.ask(_failure(at, Problem.CALL_FAILED, told, paths))
        else:
            at.escalate(_failure(at, Problem.RECOVERY_FAILED, told, paths))
        return None


def fan_of(at: Position) -> Fan:
    assert isinstance(at.step, Fan)
    return at.step


def _progress(at: Position) -> FanProgress:
    assert at.cursor.fan is not None
    return at.cursor.fan


def visit_name(cursor: Cursor) -> str:
    assert cursor.fan is not None
    return f"{cursor.step}#{cursor.fan.visit}"


def path_of(at: Position, slot: int) -> str:
    return f"{digest([at.cursor.path, at.first_name, _progress(at).visit, slot])}."


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _failure(at: Position, problem: Problem, cause: str, paths: list[str]) -> Question:
    progress = _progress(at)
    facts = {"Its review's rerun": "repeats only what did not succeed, and no write that was made"}
    if progress.correction:
        facts = {"First failure": progress.first_failure, "Correction": progress.correction}
    return Question(
        problem=problem,
        cause=cause,
        evidence={"values": values_at(at, paths), "facts": facts},
        group_title=f"{place_of(at)} is failing",
        paths=paths,
    )


def read_branch(section: Section, name: str, step: StepOutline, outer: BodyOutline) -> None:
    if len(outer.outwards()) > definition.MAX_DEPTH:
        message = f"Bodies are nested deeper than the limit of {definition.MAX_DEPTH}."
        section.report(None, message, "Move the inner ones to a child workflow.")
        return
    section.allow(("start", "steps"), "a body")
    scope = definition.scope_of(outer.scope, step.id, name)
    step.bodies[name] = BodyOutline(scope=scope, outer=outer, holder=step)
    read_body(section, step.bodies[name])


def read_shared(
    section: Section, step: StepOutline, outer: BodyOutline, *, at_once: int
) -> dict[str, Any] | None:
    """The fields of a `Fan`, if they are well formed."""
    concurrency = section.count("concurrency", most=MAX_CONCURRENCY) or at_once
    onward, on_failure = section.way_on("next", step), read_on_failure(section, step, outer.steps)
    bodies = {name: whole for name, body in step.bodies.items() if (whole := whole_body(body))}
    if onward is None or not bodies or len(bodies) < len(step.bodies):
        return None
    return {"next": onward, "on_failure": on_failure, "bodies": bodies, "concurrency": concurrency}


def shared_fields(part: Part, ways: WayFields, at_once: str) -> None:
    form_fields.count(part, "concurrency", "How many at a time", default=at_once)
    ways.choose(part, "next", words="When all have succeeded")
    ways.on_failure(part)
