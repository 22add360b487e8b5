"""One visit to a `call` step: retries, unknown outcomes, look-ups, fallbacks and the review."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, assert_never

from orchestration.core.errors import Invalid
from orchestration.core.outbound import reconcile
from orchestration.core.outcomes import Blame, Outcome, Verdict
from orchestration.core.queue.retry import Budget
from orchestration.core.util import exact_json
from orchestration.core.util.durations import format_duration
from orchestration.core.util.words import counted
from workflows.language.conditions import Condition
from workflows.language.definition import ESCALATE, REVIEW
from workflows.language.expressions.values import Unknown
from workflows.language.state import questions
from workflows.language.state.commands import Conclusion, Send
from workflows.language.state.cursor import (
    CallProgress,
    Ending,
    PagesProgress,
    Phase,
    Problem,
    Question,
)
from workflows.language.state.position import Position
from workflows.language.steps.call import pages as paging
from workflows.language.steps.call import requests
from workflows.language.steps.call.pages import Pages
from workflows.language.steps.call.requests import CallSettings, Request, Verify

_MEANING = {
    Verdict.PERSISTENT: ["Trying again as it is would not help."],
    Verdict.UNKNOWN: ["The partner may have acted on it."],
}
_QUEUE_SLACK = timedelta(minutes=5)
# Only trial calls behind a breaker can pass this, and the run's history still holds them all.
_LONGEST_LOG = 1000
_RESPONSE_FIELDS = ("status", "body")


class CallVisit:
    def __init__(self, at: Position) -> None:
        assert isinstance(at.step, CallSettings)
        assert at.cursor.call is not None
        self.at = at
        self.step: CallSettings = at.step
        self.progress: CallProgress = at.cursor.call

    @property
    def _looking(self) -> bool:
        return self.at.cursor.phase in (Phase.LOOK, Phase.LOOKING)

    @property
    def _request(self) -> Request:
        return requests.candidates(self.step)[self.progress.candidate]

    @property
    def asking(self) -> Request:
        """That which is being sent: the step's own, a fallback or the look-up."""
        return self._verify.request if self._looking and self._verify else self._request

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

    def next_send(self) -> Send:
        return requests.fill(self.at, self.step, self.progress, looking=self._looking)

    def is_too_late_to_resend(self) -> bool:
        """Partners forget Idempotency-Keys, so a resend that was long delayed is a new write."""
        began_at, waited_for = self.progress.sends.began_at, self.step.retry.within + _QUEUE_SLACK
        resending = self.progress.in_doubt and not (self._looking or self.progress.is_idempotent)
        return resending and began_at is not None and self.at.now > began_at + waited_for

    def began(self, sent_at: datetime, sent: Send, *, is_idempotent: bool = False) -> None:
        at, progress, budget = self.at, self.progress, self._budget
        if progress.held_since and budget.began_at and (self._looking or not progress.in_doubt):
            budget.began_at += at.now - progress.held_since  # time held is not the call's own
        progress.held_since, progress.held_reason = None, ""
        budget.began_at = budget.began_at or at.now
        budget.used += 1
        if not self._looking:
            progress.sent_at = sent_at
            progress.is_idempotent = progress.is_idempotent if progress.in_doubt else is_idempotent
        if sent.float_key:
            progress.uses_float_key = False
        at.note("sending", f"{self._label()}: {requests.describe(sent.request)}", self._write(sent))
        at.move(Phase.LOOKING if self._looking else Phase.SENDING)

    def _write(self, sent: Send) -> dict[str, Any]:
        """Tells a restart which visit made the write, where its key does not say so."""
        is_named = sent.key is not None and (self.step.key or self.progress.earlier_key)
        write = {"connection": sent.request.target, "key": sent.key, "visit": self.progress.visit}
        return write if is_named else {}

    def held(self, reason: str) -> None:
        self.progress.held_since = self.progress.held_since or self.at.now
        if reason != self.progress.held_reason:
            self.progress.held_reason = reason
            self.at.note("held", f"Waiting. {reason}")

    def already_applied(
        self, result: Any, by: str, *, which: int, vouched: bool, is_own: bool = False
    ) -> None:
        text = f"Not sent: {by} already made this write, so its result is used."
        self.at.note("reused", text, self._write(self.last_send()))
        writes = [each for each in requests.candidates(self.step) if each.writes]
        self.progress.applied = True
        if is_own:
            self.progress.candidate = 0  # it may have turned to a fallback meanwhile
        self._succeeded(result, None if vouched else writes[which].expect, did_it=is_own)

    def delegated(self, child: int) -> None:
        self.progress.child = child
        self.at.note("waiting", f"Waiting for run {child}.", {"run": child})
        self.at.move(Phase.CHILD)

    def key_conflict(self, other: str) -> None:
        self.at.ask(requests.key_conflict(self.at, self._request, str(self.next_send().key), other))

    def answered(
        self, outcome: Outcome, *, spared: bool = False, check: bool = True, is_whole: bool = False
    ) -> None:
        """`spared` says that an open breaker stands for this failure, so it need not count.

        With `is_whole`, the result is that of all its pages.
        """
        if outcome.ok and self.asking.pages and not is_whole:
            if (whole := self._read_page(self.asking.pages, outcome)) is None:
                return
            outcome = whole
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
            progress.applied |= self.writes and outcome.is_applied
            expect = self._request.expect if check else None
            self._succeeded(outcome.result, expect, did_it=outcome.is_applied)
        elif outcome.verdict is Verdict.UNKNOWN or progress.in_doubt:
            self._doubt(outcome)
        elif not self._try_again(outcome):
            self._fail()

    def _read_page(self, pages: Pages, outcome: Outcome) -> Outcome | None:
        """The outcome of the whole list, or None if there is another page to ask for."""
        at, budget = self.at, self._budget
        read = self.progress.pages or PagesProgress(
            first=self._first_page(), looks_before=budget.used - 1
        )
        try:
            items, onward = pages.follow(read, outcome.result, at.data, at.visit_time)
            paging.keep(at, read.count + 1, items)
        except Invalid as refusal:
            return replace(outcome, verdict=Verdict.PERSISTENT, detail=refusal.detail.rstrip("."))
        if onward is None:
            whole = paging.whole(at, read.count + 1)
            self._forget_pages()
            detail = f"{counted(len(whole['items']), 'item')} in {counted(whole['pages'], 'page')}"
            return replace(outcome, result=whole, detail=detail)
        at.note("ok", f"Page {onward.count:,} has {counted(len(items), 'item')}.")
        # Each page has all the attempts. Rounds of look-ups still count, or they would never end.
        budget.used = read.looks_before if self._looking else 0
        budget.began_at = budget.began_at if self._looking else None
        self.progress.pages = onward
        self.progress.last_error = self.progress.last_error if self._looking else ""
        at.move(Phase.LOOK if self._looking else Phase.SEND)
        return None

    def _first_page(self) -> str:
        try:
            return exact_json.fingerprint(self.asking.filled(self.at.render).arguments)[:12]
        except (Unknown, Invalid):
            return ""

    def _forget_pages(self) -> None:
        if self.asking.pages or self.progress.pages:
            paging.forget(self.at)
            self.progress.pages = None

    def answered_late(self, result: Any) -> None:
        """Unlike a look-up's result, it is the call's own, so it must hold the data expected."""
        self._record("Conclusion", "applied", "A late answer shows that it went through.")
        self.at.cursor.question, self.progress.applied = None, True
        self._succeeded(result, self._request.expect, did_it=True)

    def _succeeded(self, result: Any, expect: Condition | None, *, did_it: bool = False) -> None:
        """`did_it` is false for a stored result, which is not this visit's to undo."""
        self.progress.in_doubt = False
        sent = (
            self.last_send() if did_it and self.step.undo and not self.progress.candidate else None
        )
        self.at.store_result(result)
        if sent:
            write = None if sent.key is None else (sent.request.target, sent.key)
            requests.prepare_undo(self.at, self.step, write)
        if expect and self._test(expect, result, "Expected") is not True:
            self.progress.last_error = f"The answer lacks the data expected ({expect.text})"
            self.progress.blame, self.progress.lasting = Blame.ITEM, True
            self._keep_response(result)
            self._fail()
        else:
            self.at.cursor.last_choice = {}
            self.at.forget_failures([self.step.id])
            self.at.leave("next", self.step.next, "done", "Done.")

    def concluded(self, *, applied: bool, how: str, result: Any = None, timed: bool = True) -> None:
        """Settles the doubt. A person's word is not `timed`: they may take longer than `within`."""
        at, sends, retry = self.at, self.progress.sends, self.step.retry
        at.conclusions.append(Conclusion(applied, how, result))
        self._record("Conclusion", "applied" if applied else "not_applied", how)
        self.progress.in_doubt = self.progress.is_running = False
        too_late = timed and sends.began_at is not None and at.now > sends.began_at + retry.within
        if applied:
            self._succeeded(result, None, did_it=True)
        elif sends.used < retry.attempts and not too_late:
            at.move(Phase.SEND)
        else:
            self.progress.last_error = "The write was not applied, and its retries are used up"
            self._fail()

    def rerun(self, correction: str) -> None:
        self._record("Review", "retry", correction)
        progress = self.progress
        # A list goes on from its page only after an outage, and if its request is still the same.
        is_same = progress.pages and progress.pages.first == self._first_page()
        if progress.lasting or progress.candidate or not is_same:
            self._forget_pages()
        self.at.cursor.call = CallProgress(
            visit=progress.visit, correction=correction, log=progress.log, pages=progress.pages
        )
        self.at.move(Phase.SEND)

    def _doubt(self, outcome: Outcome) -> None:
        progress = self.progress
        progress.in_doubt, progress.looks = True, Budget()
        progress.is_running = reconcile.is_still_running(progress.is_running, outcome)
        self._follow(reconcile.after_send(self._facts(), outcome))

    def find_out(self) -> None:
        """Settles a doubt without sending again: by a look-up, or else by a person."""
        self.progress.looks = Budget()
        self._follow(reconcile.without_resend(self._facts()))

    def _looked(self, outcome: Outcome) -> None:
        assert self._verify is not None
        # Many services answer a look-up for something absent with a 404.
        is_404 = isinstance(outcome.result, dict) and outcome.result.get("status") == 404
        is_404 = is_404 and not self.progress.pages
        self._forget_pages()
        found = None
        if outcome.ok or (is_404 and outcome.verdict is Verdict.PERSISTENT):
            found = self._test(self._verify.found, outcome.result, "Found if")
        following = reconcile.after_look(self._facts(), outcome, found=found)
        if isinstance(following, reconcile.AskPerson):
            self.progress.last_error = following.reason
        self._follow(following, outcome.result if found else None)

    def _facts(self) -> reconcile.Doubt:
        at, step, progress = self.at, self.step, self.progress
        return reconcile.Doubt(
            now=at.now,
            can_arrive_until=(progress.sent_at or at.now) + step.timeout,
            shows_within=self._verify.after if self._verify else None,
            policy=step.retry,
            looks=progress.looks,
            sends=progress.sends,
            is_idempotent=progress.is_idempotent or (step.idempotent and not progress.candidate),
            is_running=progress.is_running,
            jitter=at.jitter(),
        )

    def _follow(self, following: reconcile.Next, result: Any = None) -> None:
        match following:
            case reconcile.Settled():
                self.concluded(applied=following.applied, how=following.how, result=result)
            case reconcile.Resend():
                self._wait(Phase.SEND, following.at, "Trying again")
            case reconcile.LookUp():
                what = "Trying again" if self._looking else "Checking whether it went through"
                self._wait(Phase.LOOK, following.at, what)
            case reconcile.AskPerson():
                self.at.ask(self._trouble(Problem.UNKNOWN_OUTCOME))
            case _:
                assert_never(following)

    def _try_again(self, outcome: Outcome) -> bool:
        again_at = self.step.retry.after(
            outcome, self.progress.sends, now=self.at.now, jitter=self.at.jitter()
        )
        if again_at:
            self._wait(Phase.SEND, again_at, "Trying again")
        return again_at is not None

    def _wait(self, phase: Phase, until: datetime, what: str) -> None:
        self.at.note("waiting", f"{what} in {format_duration(until - self.at.now)}.")
        self.at.move(phase, until)

    def _fail(self) -> None:
        at, step, progress = self.at, self.step, self.progress
        left = list(enumerate(requests.candidates(step)))[progress.candidate + 1 :]
        if usable := [index for index, each in left if not (progress.applied and each.writes)]:
            text = f"Turning to fallback {usable[0]}. {progress.last_error}."
            at.note("fallback", text, {"error": progress.last_error})
            self._forget_pages()
            progress.candidate = usable[0]
            progress.earlier_sends += progress.sends.used
            progress.sends, progress.reported = Budget(), False
            at.move(Phase.SEND)
        elif progress.reported and step.on_failure in (REVIEW, ESCALATE):
            cause = f"The step “{step.id}” failed. {progress.last_error}."
            at.end(Ending(status="failed", cause=cause, reported=True))
        elif step.on_failure == REVIEW and not progress.correction:
            at.ask(self._trouble(Problem.CALL_FAILED))
        elif step.on_failure in (REVIEW, ESCALATE):
            at.escalate(self._trouble(Problem.RECOVERY_FAILED))
        else:
            at.cursor.last_choice = self._trouble(Problem.CALL_FAILED).evidence
            if progress.applied or progress.child:
                at.cursor.unfinished.append(step.id)
            self._forget_pages()
            at.store_failure(self._failure())
            text = f"Failed, so the run goes to {step.on_failure}. {progress.last_error}."
            at.leave("on_failure", step.on_failure, "failure", text, {"error": progress.last_error})

    def _failure(self) -> dict[str, Any]:
        """What later steps read as `failures.ID`."""
        progress = self.progress
        failure = {
            "message": progress.last_error,
            "kind": (Verdict.PERSISTENT if progress.lasting else Verdict.TRANSIENT).value,
            "attempts": progress.earlier_sends + progress.sends.used,
        }
        if self._request.is_http:
            failure |= {name: progress.last_response.get(name) for name in _RESPONSE_FIELDS}
        return failure

    def _keep_response(self, result: Any) -> None:
        if self.step.on_failure not in (REVIEW, ESCALATE):
            response = result if isinstance(result, dict) else {}
            self.progress.last_response = {name: response.get(name) for name in _RESPONSE_FIELDS}

    def _trouble(self, problem: Problem) -> Question:
        return requests.call_trouble(
            self.at, problem, self._request, self.progress, self.last_send()
        )

    def last_send(self) -> Send:
        return requests.fill(self.at, self.step, self.progress, looking=False)

    def _test(self, condition: Condition, result: Any, label: str) -> bool | None:
        evaluation = condition.evaluate({**self.at.data, "result": result}, self.at.visit_time)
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
            self.progress.blame = outcome.blame
            self.progress.lasting = outcome.verdict is Verdict.PERSISTENT
            if not self._looking:
                self._keep_response(outcome.result)
        meaning = _MEANING.get(outcome.verdict, ())
        detail = " ".join([outcome.detail.rstrip(".") + ".", *meaning, *outcome.notes])
        self._record(self._label(), outcome.verdict.value, detail)

    def _record(self, what: str, outcome: str, detail: str) -> None:
        entry = {"at": self.at.now.isoformat(), "what": what, "outcome": outcome, "detail": detail}
        self.progress.log = [*self.progress.log, entry][-_LONGEST_LOG:]
        self.at.note(outcome, f"{what}: {outcome.replace('_', ' ')}. {detail}".strip())

    def _label(self) -> str:
        count = f"{self._budget.used} of {self.step.retry.attempts}"
        count += f", page {self.progress.pages.count + 1:,}" if self.progress.pages else ""
        if self._looking:
            return f"Look-up {count}"
        if self.progress.candidate:
            return f"Fallback {self.progress.candidate}, attempt {count}"
        return f"Rerun, attempt {count}" if self.progress.correction else f"Attempt {count}"
