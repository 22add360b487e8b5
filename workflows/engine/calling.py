"""One visit to a call step: retries, doubt, verification, fallbacks and the one review."""

import hashlib
from datetime import datetime, timedelta
from typing import Any

from orchestration.core import actions
from orchestration.core.durations import format_duration
from orchestration.core.outbound.outcomes import Blame, Outcome, Verdict
from workflows.engine import questions
from workflows.engine.cursor import Budget, CallProgress, Ending, Phase, Problem, Question
from workflows.engine.needs import Conclusion, Send
from workflows.engine.position import Position
from workflows.language.conditions import Condition
from workflows.language.definition import ESCALATE, REVIEW, Call, Request, Verify
from workflows.language.paths import MISSING, lookup
from workflows.language.templates import MissingData, paths_in, render

_LONGEST_KEY = 300
# Only trial calls behind a breaker can pass this, and the run's history still holds them all.
_LONGEST_LOG = 1000


class Calling:
    def __init__(self, at: Position) -> None:
        assert isinstance(at.step, Call)
        assert at.cursor.call is not None
        self.at = at
        self.step: Call = at.step
        self.progress: CallProgress = at.cursor.call

    @property
    def _looking(self) -> bool:
        return self.at.cursor.phase in (Phase.LOOK, Phase.LOOKING)

    @property
    def _request(self) -> Request:
        return (self.step.request, *self.step.fallbacks)[self.progress.candidate]

    @property
    def _verify(self) -> Verify | None:
        """Like `idempotent`, it describes the step's own partner, and not a fallback's."""
        return None if self.progress.candidate else self.step.verify

    @property
    def _budget(self) -> Budget:
        return self.progress.looks if self._looking else self.progress.sends

    @property
    def writes(self) -> bool:
        return not self._looking and self._request.writes

    def need(self) -> Send:
        """Raises MissingData before the write, rather than after it, if `verify` would lack any."""
        write = self._filled(self._request, self._key() if self._request.writes else None)
        look = self._filled(self._verify.request, None) if self._verify else None
        return look if look and self._looking else write

    def began(self, delay: timedelta = timedelta(0)) -> None:
        at, progress, budget = self.at, self.progress, self._budget
        if progress.held_since and budget.began_at:
            budget.began_at += at.now - progress.held_since  # time held is not the call's own
        progress.held_since, progress.held_reason = None, ""
        budget.began_at = budget.began_at or at.now
        budget.used += 1
        if not self._looking:
            progress.sent_at = at.now + delay
        at.note("sending", f"{self._label()}: {self._target()}")
        at.move(Phase.LOOKING if self._looking else Phase.SENDING)

    def held(self, reason: str) -> None:
        self.progress.held_since = self.progress.held_since or self.at.now
        if reason != self.progress.held_reason:
            self.progress.held_reason = reason
            self.at.note("held", f"Waiting. {reason}")

    def already_applied(self, result: Any, by: str, *, vouched: bool) -> None:
        self.at.note("reused", f"Not sent: {by} already made this write, so its result is used.")
        self.succeeded(result, check=not vouched)

    def key_conflict(self, other: str) -> None:
        self.at.ask(questions.key_conflict(self.at, self._request, self._key(), other))

    def answered(self, outcome: Outcome, *, spared: bool = False, check: bool = True) -> None:
        """`spared` says that an open breaker stands for this failure, so it need not count."""
        self._log(outcome)
        progress = self.progress
        can_turn_elsewhere = not progress.in_doubt and progress.candidate < len(self.step.fallbacks)
        if spared and not (outcome.blame is Blame.CREDIT and can_turn_elsewhere):
            self._budget.used -= 1
            progress.held_since = self.at.now
            self.at.move(Phase.LOOK if self._looking else Phase.SEND)
        elif self._looking:
            self._looked(outcome)
        elif outcome.ok:
            self.succeeded(outcome.result, check=check)
        elif outcome.verdict is Verdict.UNKNOWN or progress.in_doubt:
            self._doubt(outcome)
        elif not self._try_again(outcome, Phase.SEND):
            self._fail()

    def succeeded(self, result: Any, *, check: bool) -> None:
        self.progress.in_doubt = False
        self.at.store_result(result)
        expect = self._request.expect if check else None
        if expect and self._test(expect, result, "Expected") is not True:
            self.progress.last_error = f"The answer lacks the data expected ({expect.text})"
            self.progress.service_failing = False
            self._fail()
        else:
            self.at.cursor.last_choice = {}
            self.at.leave("next", self.step.next, "done", "Done.")

    def concluded(self, *, applied: bool, how: str, result: Any = None, timed: bool = True) -> None:
        """Settles the doubt. A person's word is not `timed`: they may take longer than `within`."""
        at, sends, retry = self.at, self.progress.sends, self.step.retry
        at.conclusions.append(Conclusion(applied, how, result))
        self._record("Conclusion", "applied" if applied else "not_applied", how)
        self.progress.in_doubt = False
        too_late = timed and sends.began_at is not None and at.now > sends.began_at + retry.within
        if applied:
            self.succeeded(result, check=False)
        elif sends.used < retry.attempts and not too_late:
            at.move(Phase.SEND)
        else:
            self.progress.last_error = "The write was not applied, and its retries are used up"
            self._fail()

    def rerun(self, correction: str) -> None:
        self._record("Review", "retry", correction)
        self.at.cursor.call = CallProgress(correction=correction, log=self.progress.log)
        self.at.move(Phase.SEND)

    def _doubt(self, outcome: Outcome) -> None:
        at, progress = self.at, self.progress
        progress.in_doubt = True
        if self.step.idempotent and not progress.candidate and self._try_again(outcome, Phase.SEND):
            return
        if self._verify is None:
            at.ask(self._trouble(Problem.UNKNOWN_OUTCOME))
            return
        # Looking sooner could miss a request that is still on its way.
        settled_at = max(at.now, (progress.sent_at or at.now) + self.step.timeout)
        progress.looks = Budget()
        self._wait(Phase.LOOK, settled_at + self._verify.after, "Checking whether it went through")

    def _looked(self, outcome: Outcome) -> None:
        assert self._verify is not None
        # Many services answer a look-up for something absent with a 404.
        not_there = isinstance(outcome.result, dict) and outcome.result.get("status") == 404
        found = None
        if outcome.ok or not_there:
            found = self._test(self._verify.found, outcome.result, "Found if")
        if found is not None:
            how = "The look-up found it." if found else "The look-up shows that it never arrived."
            self.concluded(applied=found, how=how, result=outcome.result if found else None)
        elif not self._try_again(outcome, Phase.LOOK):
            self.progress.last_error = f"Looking it up did not settle it ({outcome.detail})"
            self.at.ask(self._trouble(Problem.UNKNOWN_OUTCOME))

    def _try_again(self, outcome: Outcome, phase: Phase) -> bool:
        if outcome.verdict is Verdict.PERSISTENT:
            return False
        again_at = self.step.retry.next_attempt(
            attempts_made=self._budget.used,
            began_at=self._budget.began_at or self.at.now,
            now=self.at.now,
            retry_after=outcome.retry_after,
            luck=self.at.luck(),
        )
        if again_at is None:
            return False
        self._wait(phase, again_at, "Trying again")
        return True

    def _wait(self, phase: Phase, until: datetime, what: str) -> None:
        self.at.note("waiting", f"{what} in {format_duration(until - self.at.now)}.")
        self.at.move(phase, until)

    def _fail(self) -> None:
        at, step, progress = self.at, self.step, self.progress
        if progress.candidate < len(step.fallbacks):
            progress.candidate += 1
            progress.sends = Budget()
            at.move(Phase.SEND)
        elif step.on_failure == REVIEW and not progress.correction:
            at.ask(self._trouble(Problem.CALL_FAILED))
        elif step.on_failure in (REVIEW, ESCALATE):
            escalation = self._trouble(Problem.RECOVERY_FAILED)
            at.end(Ending(status="failed", cause=escalation.cause, escalation=escalation))
        else:
            at.cursor.last_choice = self._trouble(Problem.CALL_FAILED).evidence
            text = f"Failed, so the run goes to {step.on_failure}. {progress.last_error}."
            at.leave("on_failure", step.on_failure, "failure", text)

    def _trouble(self, problem: Problem) -> Question:
        return questions.call_trouble(self.at, problem, self._request, self.progress)

    def _test(self, condition: Condition, result: Any, label: str) -> bool | None:
        evaluation = condition.evaluate({**self.at.data, "result": result})
        seen = "; ".join(
            f"{row['path']} is {row['shown']}" for row in questions.values_seen(evaluation.seen)
        )
        verdict = {True: "true", False: "false", None: "unknown"}[evaluation.value]
        self._record(f"{label} {condition.text}", verdict, seen)
        return evaluation.value

    def _log(self, outcome: Outcome) -> None:
        if self.at.cursor.phase in (Phase.SEND, Phase.LOOK):
            self._budget.used += 1  # we refused it ourselves, so it never began
        if not outcome.ok:
            self.progress.last_error = outcome.detail.rstrip(".")
            self.progress.service_failing = outcome.blame in (Blame.SERVICE, Blame.CREDIT)
        detail = " ".join([outcome.detail.rstrip(".") + ".", *outcome.notes])
        self._record(self._label(), outcome.verdict.value, detail)

    def _record(self, what: str, outcome: str, detail: str) -> None:
        entry = {"at": self.at.now.isoformat(), "what": what, "outcome": outcome, "detail": detail}
        self.progress.log = [*self.progress.log, entry][-_LONGEST_LOG:]
        self.at.note(outcome, f"{what}: {outcome.replace('_', ' ')}. {detail}".strip())

    def _label(self) -> str:
        count = f"{self._budget.used} of {self.step.retry.attempts}"
        if self._looking:
            return f"Look-up {count}"
        if self.progress.candidate:
            return f"Fallback {self.progress.candidate}, attempt {count}"
        return f"Rerun, attempt {count}" if self.progress.correction else f"Attempt {count}"

    def _target(self) -> str:
        send = self.need()
        if send.action != "http":
            return send.action
        method, path = send.arguments.get("method", "GET"), send.arguments.get("path", "/")
        return f"{str(method).upper()} {path} on {send.arguments['connection']}"

    def _filled(self, request: Request, key: str | None) -> Send:
        escapes = actions.registered()[request.action].escapes
        plain = {name: value for name, value in request.arguments.items() if name not in escapes}
        arguments = render(plain, self.at.data)
        for name in escapes.keys() & request.arguments.keys():
            self._require_filled(request.arguments[name])
            arguments[name] = render(request.arguments[name], self.at.data, escape=escapes[name])
        return Send(request.action, arguments, self.step.timeout, key)

    def _key(self) -> str:
        at = self.at
        if self.step.key is None:
            visit = f"{at.strand}.{at.cursor.entered}.{self.progress.candidate}"
            return f"run {at.data['run']['id']}, {self.step.id} (visit {visit})"
        self._require_filled(self.step.key)
        key = str(render(self.step.key, at.data, escape=str))
        if len(key) > _LONGEST_KEY:
            return f"{key[:_LONGEST_KEY]}…{hashlib.sha256(key.encode()).hexdigest()}"
        return key

    def _require_filled(self, template: Any) -> None:
        """A blank id would give many items one key, or aim a request at a whole collection."""
        if blank := [path for path in paths_in(template) if is_blank(lookup(self.at.data, path))]:
            raise MissingData(tuple(blank))


def is_blank(value: Any) -> bool:
    return value is MISSING or value is None or (isinstance(value, str) and not value.strip())
