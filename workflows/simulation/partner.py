"""Answers a simulation's calls from its script, and keeps the ledger of their writes."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from orchestration.core import actions
from orchestration.core.errors import Invalid
from orchestration.core.outcomes import Blame, Outcome, Verdict, refused_here
from workflows.engine.calling import Calling
from workflows.engine.cursor import Phase
from workflows.engine.needs import Send
from workflows.engine.position import Position
from workflows.language.definition import CHILD_RUN
from workflows.simulation.script import Script

MOST_REQUESTS_SHOWN = 1000
_EMPTY_RESULTS: dict[str, Any] = {
    "http": {"status": 200, "headers": {}, "body": {}},
    CHILD_RUN: {"id": 2, "status": "succeeded", "output": None},
}


class Partner:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.calls: Counter[str] = Counter()
        self.all_calls = 0
        # Writes that went through, by connection and key, as the ledger would hold them.
        self._applied: dict[tuple[str, str | None], tuple[actions.Request, Any, bool]] = {}
        self._last_writes: dict[int, Send] = {}  # by strand

    def send(self, at: Position, send: Send, *, before_waiting: Callable[[], None]) -> None:
        calling, action = Calling(at), actions.registered()[send.request.action]
        try:
            arguments = action.check(send.request.arguments)
        except Invalid as refusal:
            calling.answered(refused_here(refusal.detail))
            return
        if send.key is not None and self._was_applied(at, send):
            return
        name, looking = at.cursor.step, at.cursor.phase is Phase.LOOK
        calling.began(at.now, send)
        self._show(at, send)
        self.all_calls += 1
        if looking:
            answer, given = self.script.next(f"{name}.verify", "absent", at.step)
        elif calling.progress.candidate:
            answer, given = self.script.next(f"{name}.fallback", "ok", at.step)
        else:
            self.calls[name] += 1
            answer, given = self.script.next(name, "ok", at.step)
        if action.is_pure and answer == "ok" and given is None:
            deadline = time.monotonic() + send.timeout.total_seconds()
            calling.answered(
                action.perform(actions.Invocation(arguments, actor=None, deadline=deadline))
            )
            return
        if answer == "unknown":
            before_waiting()
            at.now += send.timeout
        self._answer(at, send, answer, given)

    def _show(self, at: Position, send: Send) -> None:
        """Adds the request to the note that says that it is being sent."""
        if self.all_calls < MOST_REQUESTS_SHOWN:
            request = {"action": send.request.action, "arguments": send.request.arguments}
            at.notes[-1] = replace(at.notes[-1], detail={"request": request})

    def believe(self, at: Position) -> None:
        """Records what a look-up or a person concluded."""
        while at.conclusions:
            if (found := at.conclusions.pop()).applied:
                self._remember(at, found.result, vouched=True)

    def _was_applied(self, at: Position, send: Send) -> bool:
        self._last_writes[id(at)] = send
        for target in sorted({each.target for each in send.alternatives}):
            if earlier := self._applied.get((target, send.key)):
                request, result, vouched = earlier
                if request in send.alternatives:
                    which = send.alternatives.index(request)
                    Calling(at).already_applied(result, "this run", which=which, vouched=vouched)
                else:
                    Calling(at).key_conflict("this run")
                return True
        return False

    def _answer(self, at: Position, send: Send, answer: str, given: Any) -> None:
        calling = Calling(at)
        result = _EMPTY_RESULTS.get(send.request.action, {}) if given is None else given
        if send.request.action == CHILD_RUN:
            calling.progress.child = _EMPTY_RESULTS[CHILD_RUN]["id"]
        if answer in ("found", "absent"):
            how = f"Scripted as {answer}."
            calling.concluded(applied=answer == "found", how=how, result=result)
        elif answer == "ok":
            # A bare "ok" has no data to test, so it is taken to meet `expect`.
            if send.key is not None:
                self._remember(at, result, vouched=given is None)
            calling.answered(Outcome(Verdict.OK, "Scripted", result), check=given is not None)
        else:
            verdict = Verdict(answer)
            if verdict is Verdict.UNKNOWN and send.key is None:
                verdict = Verdict.TRANSIENT
            blame = Blame.ITEM if verdict is Verdict.PERSISTENT else Blame.SERVICE
            calling.answered(Outcome(verdict, f"Scripted as {answer}", given, blame=blame))

    def _remember(self, at: Position, result: Any, *, vouched: bool) -> None:
        write = self._last_writes[id(at)]
        self._applied[write.request.target, write.key] = write.request, result, vouched
