"""Drives the engine's own machine on a virtual clock, with scripted answers."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from orchestration.core.outbound.outcomes import Blame, Outcome, Verdict
from workflows.engine import decisions, machine, questions
from workflows.engine.calling import Calling
from workflows.engine.cursor import Cursor, Ending, Phase, Problem, Question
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
        self.applied: dict[tuple[str, str], tuple[Send, Any]] = {}
        self.last_write: Send | None = None

    def run(self) -> Simulation:
        while self.result.status == "running" and self.at.cursor.entered < MOST_STEPS:
            match need := machine.advance(self.at):
                case Sleep():
                    self._wait_until(need.until)
                case Send():
                    self._send(need)
                case Ask():
                    self._ask(need)
                case Ending():
                    self._end(need)
            self._collect()
        return self.result

    def _collect(self) -> None:
        self.result.elapsed = self.at.now - START
        self.result.timeline += [(self.result.elapsed, note) for note in self.at.notes]
        self.at.notes.clear()
        while self.at.conclusions:
            if (found := self.at.conclusions.pop()).applied:
                self._remember(found.result)

    def _wait_until(self, moment: datetime) -> None:
        self._collect()
        at = self.at
        at.now = max(at.now, min(moment, self.deadline_at))
        if at.now >= self.deadline_at:
            late = questions.deadline(at.workflow.name, at.cursor.step, at.workflow.deadline, "")
            self._cut_short(Ending(status="failed", cause=late.cause, escalation=late))

    def _cut_short(self, ending: Ending) -> None:
        if self.at.cursor.call and self.at.cursor.call.in_doubt:
            self._open(Question(problem=Problem.UNKNOWN_OUTCOME, cause=ending.cause))
        self.at.end(ending)

    def _send(self, send: Send) -> None:
        at, calling = self.at, Calling(self.at)
        if at.now >= self.deadline_at:
            self._wait_until(at.now)
            return
        if send.key is not None:
            self.last_write = send
            if earlier := self.applied.get(_ledger_key(send)):
                if earlier[0].arguments == send.arguments:
                    calling.already_applied(
                        earlier[1], "this run", vouched=earlier[1] is _EMPTY_RESULT
                    )
                else:
                    calling.key_conflict("this run")
                return
        step, looking = at.cursor.step, at.cursor.phase is Phase.LOOK
        calling.began()
        self.result.all_calls += 1
        if looking:
            answer, result = self.script.next(f"{step}.verify", "absent")
        elif calling.progress.candidate:
            answer, result = self.script.next(f"{step}.fallback", "ok")
        else:
            self.result.calls[step] += 1
            answer, result = self.script.next(step, "ok")
        self._answer(calling, send, answer, _EMPTY_RESULT if result is None else result)

    def _answer(self, calling: Calling, send: Send, answer: str, result: Any) -> None:
        if answer in ("found", "absent"):
            found = answer == "found"
            calling.concluded(applied=found, how=f"Scripted as {answer}.", result=result)
        elif answer == "ok":
            if send.key is not None:
                self._remember(result)
            # A bare "ok" has no data to test, so it is taken to meet `expect`.
            outcome = Outcome(Verdict.OK, "Scripted", result)
            calling.answered(outcome, check=result is not _EMPTY_RESULT)
        else:
            verdict = Verdict(answer)
            if verdict is Verdict.UNKNOWN:
                self._collect()
                self.at.now += send.timeout
                verdict = Verdict.UNKNOWN if send.key is not None else Verdict.TRANSIENT
            blame = Blame.ITEM if verdict is Verdict.PERSISTENT else Blame.SERVICE
            calling.answered(Outcome(verdict, f"Scripted as {answer}", blame=blame))

    def _remember(self, result: Any) -> None:
        assert self.last_write is not None
        self.applied[_ledger_key(self.last_write)] = self.last_write, result

    def _ask(self, ask: Ask) -> None:
        at, step = self.at, self.at.cursor.step
        machine.asked(at)
        self._open(ask.question)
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

    def _end(self, ending: Ending) -> None:
        if ending.escalation:
            self._open(ending.escalation)
        self.result.status, self.result.output = ending.status, ending.output

    def _open(self, question: Question) -> None:
        step = self.at.step
        self.result.incidents.append(
            {
                "kind": question.problem.kind,
                "step": step.id,
                "owner": step.owner or self.at.workflow.owner,
            }
        )


def _ledger_key(send: Send) -> tuple[str, str]:
    return str(send.arguments.get("connection", send.action)), str(send.key)
