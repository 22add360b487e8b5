"""Runs a workflow's strands in the order of virtual time, as the engine's jobs would."""

from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from orchestration.core.errors import Invalid
from orchestration.core.util.durations import LONGEST
from workflows.engine.pure import decisions, machine
from workflows.engine.pure.machine import Host
from workflows.language import definition, inputs
from workflows.language.definition import UNDO_DEADLINE, Workflow
from workflows.language.state import questions
from workflows.language.state.commands import (
    Ask,
    AwaitChild,
    Command,
    Listen,
    Note,
    Send,
    Sleep,
    Undo,
)
from workflows.language.state.cursor import Cursor, Ending, Problem, Question, on_end_cursor
from workflows.language.state.position import Position
from workflows.language.steps import fan_out
from workflows.language.steps.wait_for import WaitFor
from workflows.simulation.script import TAKE_VALUES, Partner, Script

_SCRIPT_KEYS = {
    Problem.BLOCK: "",
    Problem.APPROVAL: "",
    Problem.QUESTION: "",
    Problem.CALL_FAILED: ".review",
    Problem.UNKNOWN_OUTCOME: ".outcome",
}


@dataclass
class Simulation:
    status: str = "running"
    calls: Counter[str] = field(default_factory=Counter)  # sends of each step's own call
    all_calls: int = 0  # with fallbacks and look-ups
    incidents: list[dict[str, str]] = field(default_factory=list)
    timeline: list[tuple[timedelta, Note]] = field(default_factory=list)
    elapsed: timedelta = timedelta(0)
    output: Any = None

    @property
    def requests(self) -> list[dict[str, Any]]:
        """What each call would send, in order."""
        sent = (note for _, note in self.timeline if "request" in note.detail)
        return [{"step": note.step, **note.detail["request"]} for note in sent]

    @property
    def path(self) -> list[str]:
        return [note.step for _, note in self.timeline if note.enters]

    def as_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "path": self.path,
            "calls": dict(self.calls),
            "requests": self.requests,
            "incidents": self.incidents,
            "seconds": self.elapsed.total_seconds(),
            "output": self.output,
        }


@dataclass(eq=False)
class _Strand:
    at: Position
    parent: "_Strand | None" = None
    branch: fan_out.Branch | None = None
    ending: Ending | None = None
    fans: dict[str, list["_Strand"]] = field(default_factory=dict)  # by visit
    pending: deque["_Strand"] = field(default_factory=deque)
    running: list["_Strand"] = field(default_factory=list)


def simulate(
    workflow: Workflow,
    input: dict[str, Any],
    script: Script,
    most_steps: int | None = None,
    *,
    start: datetime | None = None,
    env: Mapping[str, Any] | None = None,
    facts: Mapping[str, Any] | None = None,
) -> Simulation:
    """It is refused if it takes more than `most_steps`. Its clock begins at `start`, or now.

    `facts` replace some of what the workflow reads under `run`.
    """
    start = start or datetime.now(UTC).replace(microsecond=0)
    simulator = _Simulator(workflow, input, script, most_steps, start, dict(env or {}))
    simulator.facts |= facts or {}
    return simulator.run()


class _Simulator(Host[_Strand, str | None]):
    """A turn's result is the script's answer, if a person was asked."""

    def __init__(
        self,
        workflow: Workflow,
        input: dict[str, Any],
        script: Script,
        most_steps: int | None,
        start: datetime,
        env: dict[str, Any],
    ) -> None:
        self.workflow, self.script, self.result = workflow, script, Simulation()
        self.most_steps, self.start, self.env = most_steps, start, env
        self.partner = Partner(script)
        self.facts: dict[str, Any] = {
            "id": 1,
            "workflow": workflow.name,
            "version": 1,
            "started_by": "simulator",
            "started_at": self.start.isoformat(),
            "scheduled_for": self.start.isoformat() if workflow.crons or workflow.polls else None,
            "webhook": {"headers": {}, "query": {}} if workflow.webhooks else None,
        }
        self.input, used = inputs.admit(workflow.input_schema, workflow.defaults, input)
        self.result.timeline += [
            (timedelta(0), Note("defaulted", "", each)) for each in used.values()
        ]
        self.undos: list[Undo] = []
        self.ready: list[_Strand] = []  # those that wait for nothing but time
        self.now, self.last_step, self.steps_used = self.start, workflow.start, 0

    def run(self) -> Simulation:
        data = {"input": self.input, "vars": {}, "steps": {}, "failures": {}}
        ending = self._drive(
            Cursor(step=self.workflow.start), data, self.start + self.workflow.deadline
        )
        data = self.top.at.data
        if ending and ending.undoes and self.undos:
            ending = self._undo(ending)
        result = self.result
        if ending and ending.escalation:
            self._open(ending.escalation)
        if ending and self.workflow.on_end:
            self._on_end(ending, data)
        result.status, result.output = (
            (ending.status, ending.output) if ending else ("blocked", None)
        )
        result.calls, result.all_calls = self.partner.calls, self.partner.all_calls
        result.elapsed = self.now - self.start
        return result

    def _on_end(self, ending: Ending, data: dict[str, Any]) -> None:
        self.facts |= {"status": ending.status, "reason": ending.cause, "output": ending.output}
        own = self._drive(on_end_cursor(), data, self.now + LONGEST)
        if own and own.escalation:
            self._open(own.escalation)

    def _undo(self, ending: Ending) -> Ending | None:
        deadline, given_up, reasons = self.now + UNDO_DEADLINE, False, []
        for undo in reversed(self.undos):
            outcome = Ending(status="cancelled", cause=questions.UNDO_NOT_RUN)
            if not given_up:
                if (found := self._drive(undo.cursor, dict(undo.data), deadline)) is None:
                    return None
                outcome, given_up = found, found.status == "cancelled" or self.now >= deadline
            if outcome.status != "succeeded":
                reasons.append((questions.name_of_undo(undo.cursor), outcome.cause))
        left = len(reasons)
        return questions.ending_after_undos(
            ending, self.workflow.name, undone=len(self.undos) - left, left=left, reasons=reasons
        )

    def _drive(self, cursor: Cursor, data: dict[str, Any], deadline: datetime) -> Ending | None:
        """Runs one strand and its branches. None means a question that the script leaves open."""
        top = self.top = _Strand(
            Position(
                self.workflow,
                cursor,
                data | {"run": self.facts, "env": self.env},
                self.now,
                deadline_at=deadline,
            )
        )
        self.ready = [top]
        while top.ending is None:
            strand = min(self.ready, key=lambda each: each.at.now)
            self.now = max(self.now, min(strand.at.now, deadline))
            if self.most_steps and self.steps_used > self.most_steps:
                detail = (
                    f"The run takes more than {self.most_steps:,} steps, too many to show here."
                )
                raise Invalid("too_long", f"{detail} Use `opsconsole workflow simulate`.")
            if not cursor.scope and self.steps_used >= definition.STEP_BUDGET:
                return self._cut_short(top, questions.over_budget(self.workflow.name))
            if strand.at.now >= deadline:
                name, allowed = self.workflow.name, self.workflow.deadline
                return self._cut_short(top, questions.deadline(name, self.last_step, allowed, ""))
            answer = machine.drive(self, [strand])[strand]
            self._collect(strand.at)
            if answer == "":
                return None
            if answer == "cancel":
                return self._cut_short(top, None)
        return top.ending

    def advance(self, strand: _Strand) -> Command:
        cursor, entered = strand.at.cursor, strand.at.cursor.entered
        command = super().advance(strand)
        self.steps_used += cursor.entered - entered
        self.last_step = cursor.step
        return command

    def send(self, commands: Mapping[_Strand, Send]) -> dict[_Strand, str | None]:
        for strand, command in commands.items():
            self.partner.send(strand.at, command, before_waiting=partial(self._collect, strand.at))
        return dict.fromkeys(commands)

    def commit(self, strand: _Strand) -> None:
        pass

    def sleep(self, strand: _Strand, command: Sleep) -> None:
        self._wait(strand.at, command.until)

    def await_child(self, strand: _Strand, command: AwaitChild) -> None:
        raise NotImplementedError("The script answers for a child run at once.")

    def _wait(self, at: Position, until: datetime) -> None:
        self._collect(at)
        at.now = until

    def _collect(self, at: Position) -> None:
        self.result.timeline += [(at.now - self.start, note) for note in at.notes]
        self.undos += at.undos
        at.notes.clear()
        at.undos.clear()
        self.partner.believe(at)

    def listen(self, strand: _Strand, command: Listen, step: WaitFor) -> None:
        at = strand.at
        if at.now >= command.until:
            step.time_out(at)
            return
        answer, data = self.script.next(step.id, "timeout", at)
        if answer == "event":
            step.receive(at, {} if data is None else data)
        else:
            self._wait(at, command.until)

    def ask(self, strand: _Strand, ask: Ask) -> str:
        at = strand.at
        self._open(ask.question)
        if ask.question.problem not in _SCRIPT_KEYS:
            return ""
        key = at.cursor.step + _SCRIPT_KEYS[ask.question.problem]
        answer, patch = self.script.next(key, "", at)
        if answer == "timeout":
            assert ask.until is not None
            self._wait(at, ask.until)
        elif answer in TAKE_VALUES:
            quorum = ask.question.quorum
            decisions.decide(
                at,
                "approve" if answer == "approved" else "answer",
                by="The script",
                values=_scripted_values(ask.question, patch),
                approvers=[f"approver {n + 1}" for n in range(quorum)] if quorum > 1 else (),
            )
        elif answer not in ("", "cancel"):
            action = "reject" if answer == "rejected" else answer
            note, before = "scripted" if action == "retry" else "", at.data["input"]
            decisions.decide(at, action, by="The script", note=note, patch=patch)
            if at.data["input"] is not before:
                self._share_input(at.data["input"])
        return answer

    def _share_input(self, changed: dict[str, Any]) -> None:
        for strand in self.ready:
            above: _Strand | None = strand
            while above:
                for each in (above, *above.pending):
                    each.at.data = {**each.at.data, "input": changed}
                above = above.parent

    def fork(self, parent: _Strand) -> None:
        at, visit = parent.at, fan_out.visit_name(parent.at.cursor)
        before = {each.branch.slot: each for each in parent.fans.get(visit, []) if each.branch}
        earlier = [
            fan_out.Earlier(
                slot, each.at.cursor.listed, each.branch.given, _succeeded(each), _succeeded(each)
            )
            for slot, each in before.items()
            if each.branch
        ]
        parent.fans[visit], inherited = [], dict(at.data)
        for branch in fan_out.fan_of(at).plan(at, earlier):
            if branch.cursor:
                data = inherited | branch.given
                position = Position(
                    self.workflow,
                    branch.cursor,
                    data,
                    at.now,
                    inherited=inherited,
                    deadline_at=at.deadline_at,
                )
                parent.pending.append(_Strand(position, parent, branch))
            parent.fans[visit].append(parent.pending[-1] if branch.cursor else before[branch.slot])
        self._start_pending(parent, fan_out.fan_of(at).concurrency, at.now)
        if parent.running:
            self.ready.remove(parent)

    def _start_pending(self, parent: _Strand, places: int, now: datetime) -> None:
        for _ in range(min(places, len(parent.pending))):
            child = parent.pending.popleft()
            child.at.now = now
            parent.running.append(child)
            self.ready.append(child)

    def join(self, parent: _Strand) -> None:
        step = fan_out.fan_of(parent.at)
        branches = [
            (each, each.branch) for each in parent.fans[fan_out.visit_name(parent.at.cursor)]
        ]
        for place, (each, branch) in enumerate(branches):
            if branch and each.ending and not _succeeded(each):
                if escalation := step.failed(parent.at, branch.name, place, each.ending):
                    self._open(escalation)
                return
        ends = [
            fan_out.Finished(
                branch.name, each.ending.output, each.at.own("steps"), each.at.own("failures")
            )
            for each, branch in branches
            if branch and each.ending
        ]
        step.succeeded(parent.at, ends)

    def end(self, strand: _Strand, ending: Ending) -> None:
        self._collect(strand.at)
        strand.ending = ending
        self.ready.remove(strand)
        if (parent := strand.parent) is None:
            return
        parent.running.remove(strand)
        if not _succeeded(strand):
            self._halt_children(parent)
        self._start_pending(parent, 1, strand.at.now)
        if not parent.running:
            parent.at.now = strand.at.now
            self.ready.append(parent)

    def _halt_children(self, parent: _Strand) -> None:
        parent.pending.clear()
        while parent.running:
            self._halt(parent.running.pop(0))

    def _halt(self, strand: _Strand) -> None:
        self._halt_children(strand)
        if strand in self.ready:
            self.ready.remove(strand)
        cursor = strand.at.cursor
        if cursor.call and cursor.call.in_doubt:
            self._open(Question(problem=Problem.UNKNOWN_OUTCOME, cause="", step=cursor.step))

    def _cut_short(self, top: _Strand, escalation: Question | None) -> Ending:
        self._halt(top)
        ending = Ending(status="cancelled", cause="Cancelled by the script.")
        if escalation:
            ending = Ending.escalated(escalation)
        note = Note(ending.status, self.last_step, ending.cause)
        self.result.timeline.append((self.now - self.start, note))
        return ending

    def _open(self, question: Question) -> None:
        step, owner = question.step or self.last_step, question.owner or self.workflow.owner
        owner = next(iter(question.deciders), owner)
        self.result.incidents.append({"kind": question.problem.kind, "step": step, "owner": owner})


def _scripted_values(question: Question, given: Mapping[str, Any] | None) -> dict[str, Any]:
    """A bare answer has nothing to check, so it takes each field's default or an example."""
    if (form := question.form) is None:
        if given:
            raise Invalid("bad_script", f"{question.step} has no form, so it takes no values.")
        return {}
    if given is None:
        return dict(inputs.example_of(form) | inputs.defaults_of(form))
    return inputs.admit_values(form, given)


def _succeeded(strand: _Strand) -> bool:
    return strand.ending is not None and strand.ending.status == "succeeded"
