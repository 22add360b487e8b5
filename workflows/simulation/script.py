"""A simulation's script of answers, and the pretend partner that gives them."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from orchestration.core import actions
from orchestration.core.errors import Invalid
from orchestration.core.outcomes import Blame, Outcome, Verdict, refused_here
from workflows.language.definition import CHILD_RUN, Workflow
from workflows.language.state.commands import Send
from workflows.language.state.cursor import Phase
from workflows.language.state.position import Position
from workflows.language.steps.base import as_kind
from workflows.language.steps.call.visit import CallVisit

_TAKE_RESULT = ("ok", "found", "event", "transient", "persistent")
TAKE_VALUES = ("approved", "answered")
_TAKE_DATA = (*_TAKE_RESULT, *TAKE_VALUES, "resume", "retry", "applied", "not_applied")
MOST_REQUESTS_SHOWN = 1000


def choices(workflow: Workflow) -> dict[str, tuple[str, ...]]:
    """Each key that a script may have, and the answers that it takes."""
    keys: dict[str, tuple[str, ...]] = {}
    for _, step in workflow.every_step():
        for key, answers in as_kind(step).script_answers().items():
            keys[key] = tuple(dict.fromkeys((*keys.get(key, ()), *answers)))
    return keys


class Script:
    def __init__(self, workflow: Workflow, raw: Any) -> None:
        if not isinstance(raw, dict):
            raise Invalid("bad_script", 'The script must be an object, such as {"send": ["ok"]}.')
        allowed = choices(workflow)
        self._given: Counter[str] = Counter()
        self._answers: dict[str, list[tuple[str, Any]]] = {}
        for key, answers in raw.items():
            if key not in allowed:
                nearest = get_close_matches(key, allowed, n=1)
                hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
                raise Invalid("bad_script", f"No step takes answers under {key!r}.{hint}")
            listed = answers if isinstance(answers, list) else [answers]
            self._answers[key] = [_read(key, answer, allowed[key]) for answer in listed]

    def next(self, key: str, default: str, at: Position | None = None) -> tuple[str, Any]:
        """The answer's word and its data, if any. The last answer repeats.

        Steps in different bodies can share a name, and each takes only answers of its own kind.
        """
        given = self._answers.get(key, [])
        fitting = [
            each
            for each in given
            if at is None or each[0] in as_kind(at.step).script_answers()[key]
        ]
        answers = fitting or [(default, None)]
        self._given[key] += 1
        return answers[min(self._given[key], len(answers)) - 1]


def _read(key: str, answer: Any, allowed: tuple[str, ...]) -> tuple[str, Any]:
    with_data = isinstance(answer, dict) and len(answer) == 1
    word, data = next(iter(answer.items())) if with_data else (answer, None)
    word = str(word).strip().lower()
    if word not in allowed or (with_data and word not in _TAKE_DATA):
        raise Invalid(
            "bad_script", f"{answer!r} is not an answer for {key}. Use: {', '.join(allowed)}."
        )
    if with_data and word in TAKE_VALUES and not isinstance(data, dict):
        raise Invalid("bad_script", f'{key}: give the values by field, like {{"amount": 50}}.')
    if with_data and word not in _TAKE_RESULT and not isinstance(data, dict):
        raise Invalid("bad_script", f'{key}: a patch maps paths to values, like {{"input.x": 1}}.')
    return word, data


class Partner:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.calls: Counter[str] = Counter()
        self.all_calls = 0
        # Writes that went through, by connection and key, as the ledger would hold them.
        self._applied: dict[tuple[str, str | None], tuple[actions.Request, Any, bool]] = {}
        self._last_writes: dict[int, Send] = {}  # by strand

    def send(self, at: Position, send: Send, *, before_waiting: Callable[[], None]) -> None:
        visit, action = CallVisit(at), actions.registered()[send.request.action]
        try:
            arguments = action.check(send.request.arguments)
        except Invalid as refusal:
            visit.answered(refused_here(refusal.detail))
            return
        if send.key is not None and self._was_applied(at, send):
            return
        name, looking = at.cursor.step, at.cursor.phase is Phase.LOOK
        visit.began(at.now, send)
        self._show(at, send)
        self.all_calls += 1
        if looking:
            answer, given = self.script.next(f"{name}.verify", "absent", at)
        elif visit.progress.candidate:
            answer, given = self.script.next(f"{name}.fallback", "ok", at)
        else:
            self.calls[name] += 1
            answer, given = self.script.next(name, "ok", at)
        if action.is_pure and answer == "ok" and given is None:
            deadline = time.monotonic() + send.timeout.total_seconds()
            visit.answered(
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
            at.notes[-1] = replace(at.notes[-1], detail={**at.notes[-1].detail, "request": request})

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
                    CallVisit(at).already_applied(result, "this run", which=which, vouched=vouched)
                else:
                    CallVisit(at).key_conflict("this run")
                return True
        return False

    def _answer(self, at: Position, send: Send, answer: str, given: Any) -> None:
        visit = CallVisit(at)
        result = visit.asking.sample if given is None else given
        if send.request.action == CHILD_RUN:
            visit.progress.child = visit.asking.sample["id"]
        if answer in ("found", "absent"):
            how = f"Scripted as {answer}."
            visit.concluded(applied=answer == "found", how=how, result=result)
        elif answer == "ok":
            # A bare "ok" has no data to test, so it is taken to meet `expect`.
            if send.key is not None:
                self._remember(at, result, vouched=given is None)
            is_whole = isinstance(result, dict) and "items" in result and "body" not in result
            outcome = Outcome(Verdict.OK, "Scripted", result)
            visit.answered(outcome, check=given is not None, is_whole=is_whole)
        else:
            verdict = Verdict(answer)
            if verdict is Verdict.UNKNOWN and send.key is None:
                verdict = Verdict.TRANSIENT
            blame = Blame.ITEM if verdict is Verdict.PERSISTENT else Blame.SERVICE
            visit.answered(Outcome(verdict, f"Scripted as {answer}", given, blame=blame))

    def _remember(self, at: Position, result: Any, *, vouched: bool) -> None:
        write = self._last_writes[id(at)]
        self._applied[write.request.target, write.key] = write.request, result, vouched
