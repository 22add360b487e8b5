"""Drives the engine's own machine on a virtual clock, with scripted answers."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from orchestration.core import actions
from orchestration.core.errors import Invalid
from orchestration.core.outbound.outcomes import Blame, Outcome, Verdict, refused_here
from workflows.engine import decisions, machine, questions
from workflows.engine.calling import Calling
from workflows.engine.cursor import Cursor, Ending, Phase, Problem
from workflows.engine.needs import Ask, Note, Send, Sleep
from workflows.engine.position import Position
from workflows.language.definition import Workflow
from workflows.script import Script

START = datetime(2000, 1, 1, tzinfo=UTC)
# The checker bounds every run, but a bound can still be too large to wait for.
MOST_STEPS = 1_000_000
_EMPTY_RESULT = {"status": 200, "headers": {}, "body": {}}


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
    def path(self) -> list[str]:
        return [note.step for _, note in self.timeline if note.enters]

    def as_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "path": self.path,
            "calls": dict(self.calls),
            "incidents": self.incidents,
            "seconds": self.elapsed.total_seconds(),
            "output": self.output,
        }


def simulate(workflow: Workflow, input: dict[str, Any], script: Script) -> Simulation:
    return _Simulator(workflow, input, script).run()


class _Simulator:
    def __init__(self, workflow: Workflow, input: dict[str, Any], script: Script) -> None:
        facts = {"id": 1, "workflow": workflow.name, "version": 1, "started_by": "simulator"}
        data = {
            "input": input,
            "vars": {},
            "steps": {},
            "run": facts | {"started_at": START.isoformat()},
        }
        self.at = Position(workflow, Cursor(step=workflow.start), data, START)
        self.script = script
        self.result = Simulation()
        self.deadline_at = START + workflow.deadline
        # Writes that went through, by connection and key, as the ledger would hold them.
        self.applied: dict[tuple[str, str | None], tuple[actions.Request, Any, bool]] = {}
        self.last_step = workflow.start
        self.last_write: Send | None = None

    def run(self) -> Simulation:
        at = self.at
        while self.result.status == "running" and at.cursor.entered < MOST_STEPS:
            if at.now >= self.deadline_at:
                late = questions.deadline(
                    at.workflow.name, self.last_step, at.workflow.deadline, ""
                )
                self._cut_short(Ending(status="failed", cause=late.cause, escalation=late))
                break
            need = machine.advance(at)
            self.last_step = at.cursor.step
            match need:
                case Sleep():
                    self._wait_until(need.until)
                case Send():
                    self._send(need)
                case Ask():
                    self._ask(need)
                case Ending():
                    self._end(need, at.step.owner)
            self._collect()
        self._collect()
        return self.result

    def _collect(self) -> None:
        self.result.elapsed = self.at.now - START
        self.result.timeline += [(self.result.elapsed, note) for note in self.at.notes]
        self.at.notes.clear()
        while self.at.conclusions:
            if (found := self.at.conclusions.pop()).applied:
                self._remember(found.result, vouched=True)

    def _wait_until(self, moment: datetime) -> None:
        self._collect()
        self.at.now = max(self.at.now, min(moment, self.deadline_at))

    def _cut_short(self, ending: Ending) -> None:
        cursor = self.at.cursor
        if cursor.call and cursor.call.in_doubt:
            self._open(Problem.UNKNOWN_OUTCOME, None)
        self.at.end(ending)
        self._end(ending, None)

    def _send(self, send: Send) -> None:
        at, calling = self.at, Calling(self.at)
        try:
            actions.registered()[send.request.action].check(send.request.arguments)
        except Invalid as refusal:
            calling.answered(refused_here(refusal.detail))
            return
        if send.key is not None and self._was_applied(send, calling):
            return
        step, looking = at.cursor.step, at.cursor.phase is Phase.LOOK
        calling.began(at.now)
        self.result.all_calls += 1
        if looking:
            answer, result = self.script.next(f"{step}.verify", "absent")
        elif calling.progress.candidate:
            answer, result = self.script.next(f"{step}.fallback", "ok")
        else:
            self.result.calls[step] += 1
            answer, result = self.script.next(step, "ok")
        self._answer(calling, send, answer, result)

    def _was_applied(self, send: Send, calling: Calling) -> bool:
        self.last_write = send
        for target in sorted({each.target for each in send.alternatives}):
            if earlier := self.applied.get((target, send.key)):
                request, result, vouched = earlier
                if request in send.alternatives:
                    which = send.alternatives.index(request)
                    calling.already_applied(result, "this run", which=which, vouched=vouched)
                else:
                    calling.key_conflict("this run")
                return True
        return False

    def _answer(self, calling: Calling, send: Send, answer: str, given: Any) -> None:
        result = _EMPTY_RESULT if given is None else given
        if answer in ("found", "absent"):
            calling.concluded(
                applied=answer == "found", how=f"Scripted as {answer}.", result=result
            )
        elif answer == "ok":
            # A bare "ok" has no data to test, so it is taken to meet `expect`.
            if send.key is not None:
                self._remember(result, vouched=given is None)
            calling.answered(Outcome(Verdict.OK, "Scripted", result), check=given is not None)
        else:
            verdict = Verdict(answer)
            if verdict is Verdict.UNKNOWN:
                self._collect()
                self.at.now += send.timeout
                verdict = Verdict.UNKNOWN if send.key is not None else Verdict.TRANSIENT
            blame = Blame.ITEM if verdict is Verdict.PERSISTENT else Blame.SERVICE
            calling.answered(Outcome(verdict, f"Scripted as {answer}", blame=blame))

    def _remember(self, result: Any, *, vouched: bool) -> None:
        assert self.last_write is not None
        request = self.last_write.request
        self.applied[request.target, self.last_write.key] = request, result, vouched

    def _ask(self, ask: Ask) -> None:
        at, step = self.at, self.at.cursor.step
        machine.asked(at)
        self._open(ask.question.problem, at.step.owner)
        key = {
            Problem.BLOCK: step,
            Problem.APPROVAL: step,
            Problem.CALL_FAILED: f"{step}.review",
            Problem.UNKNOWN_OUTCOME: f"{step}.outcome",
        }.get(ask.question.problem)
        answer, patch = self.script.next(key, "") if key else ("", None)
        if not answer:
            self.result.status = "blocked"
        elif answer == "timeout":
            assert ask.until is not None
            self._wait_until(ask.until)
        elif answer == "cancel":
            self._cut_short(Ending(status="cancelled", cause="Cancelled by the script."))
        else:
            action = {"approved": "approve", "rejected": "reject"}.get(answer, answer)
            decisions.decide(
                at, action, by="The script", note="scripted" * (action == "retry"), patch=patch
            )

    def _end(self, ending: Ending, owner: str | None) -> None:
        if ending.escalation:
            self._open(ending.escalation.problem, owner)
        self.result.status, self.result.output = ending.status, ending.output

    def _open(self, problem: Problem, owner: str | None) -> None:
        owner = owner or self.at.workflow.owner
        self.result.incidents.append({"kind": problem.kind, "step": self.last_step, "owner": owner})
