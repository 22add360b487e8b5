"""Decides what a strand does next. It touches no clock, database or network.

The engine and the simulator both drive it, so a simulation is the real decision code.
"""

from collections.abc import Mapping
from typing import Any

from orchestration.core.errors import Invalid
from orchestration.core.util.durations import format_duration
from orchestration.core.util.exact_json import as_key
from orchestration.core.util.values import fit_key, require_storable
from orchestration.core.util.words import counted, describe, shorten
from workflows.engine import waits
from workflows.language.definition import (
    Approve,
    Block,
    Call,
    End,
    Fan,
    Length,
    Set,
    Switch,
    Wait,
    WaitFor,
    WaitUntil,
)
from workflows.language.expressions.values import Unknown
from workflows.language.state import questions
from workflows.language.state.commands import (
    Ask,
    AwaitChild,
    Command,
    Commit,
    Fork,
    Join,
    Listen,
    Sleep,
)
from workflows.language.state.cursor import (
    CallProgress,
    Ending,
    FanProgress,
    Phase,
    Question,
    Visits,
)
from workflows.language.state.position import Position
from workflows.language.steps import fan_out
from workflows.language.steps.call.visit import CallVisit

MOVES_PER_TURN = 400
LONGEST_REASON = 1000


def advance(at: Position) -> Command:
    """Runs steps until something outside is needed."""
    for _ in range(MOVES_PER_TURN):
        try:
            if need := _move(at):
                return need
        except Unknown as unknown:
            _stop_for_data(at, questions.no_value(at, unknown))
        except waits.PastDeadline as late:
            _stop_for_data(at, questions.wait_too_long(at, late.template, late.ends_at))
        except Invalid as refusal:
            at.ask(questions.data_too_large(at, refusal.detail))
    return Commit()


def _stop_for_data(at: Position, question: Question) -> None:
    if at.cursor.phase is Phase.START and at.cursor.step not in at.cursor.unfinished:
        # Nothing has used it yet, and it would be stale by the time that a person answers.
        at.cursor.visit_times.pop(at.cursor.step, None)
    at.ask(question)


def asked(at: Position) -> None:
    """Notes that the question has been put to a person."""
    if at.cursor.phase is Phase.ASK and at.cursor.question:
        at.note("asked", at.cursor.question.cause)
        at.cursor.phase = Phase.ASKED


def heard(at: Position, data: Any) -> None:
    assert isinstance(at.step, WaitFor)
    at.store_result(data)
    at.cursor.last_choice, at.cursor.event_key = {}, ""
    at.leave("next", at.step.next, "done", f"The event {at.step.event} came.")


def heard_nothing(at: Position) -> None:
    step = at.step
    assert isinstance(step, WaitFor)
    text = f"No {awaited(step, at.cursor.event_key)} came within {_length(at, step.timeout)}."
    # Or an earlier visit's event would pass for this one's.
    at.data["steps"] = {name: each for name, each in at.data["steps"].items() if name != step.id}
    at.cursor.last_choice, at.cursor.event_key = {"facts": {f"Wait at {step.id}": text}}, ""
    at.leave("on_timeout", step.on_timeout, "timeout", text)


def awaited(step: WaitFor, key: str) -> str:
    return f"event {step.event}" + f" with the key “{key}”" * bool(key)


def _length(at: Position, length: Length) -> str:
    return format_duration(waits.length_of(at.cursor, length))


def _move(at: Position) -> Command | None:
    cursor, step = at.cursor, at.step
    early = cursor.wake_at is not None and at.now < cursor.wake_at
    if cursor.ending:
        return cursor.ending
    if cursor.phase in (Phase.ASK, Phase.ASKED):
        assert cursor.question is not None
        if early or cursor.wake_at is None:
            return Ask(cursor.question, cursor.wake_at)
        assert isinstance(step, Approve)
        at.store_result({"decision": "timeout", "by": None, "note": ""})
        text = f"Nobody decided within {_length(at, step.timeout)}."
        cursor.last_choice = {"facts": {f"Approval at {step.id}": text}}
        at.leave("on_timeout", step.on_timeout, "timeout", text)
    elif cursor.phase is Phase.LISTEN:
        assert isinstance(step, WaitFor) and cursor.wake_at
        return Listen(step.event, cursor.event_key, cursor.wake_at)
    elif cursor.phase is Phase.FORK:
        return Fork() if fan_out.is_ready(at) else None
    elif cursor.phase is Phase.JOIN:
        return Join()
    elif cursor.phase is Phase.CHILD:
        assert cursor.call and cursor.call.child
        return AwaitChild(cursor.call.child)
    elif early and cursor.wake_at:
        return Sleep(cursor.wake_at)
    elif cursor.phase is Phase.ARRIVE:
        _arrive(at)
    elif cursor.phase is Phase.START:
        _start(at)
    elif cursor.phase is Phase.SLEEP:
        assert isinstance(step, Wait | WaitUntil)
        at.leave("next", step.next, "done", "The wait is over.")
    else:
        assert not cursor.in_flight, "a call in flight must be answered first"
        visit = CallVisit(at)
        if not visit.is_too_late_to_resend():
            return visit.need()
        visit.find_out()
    return None


def _arrive(at: Position) -> None:
    cursor, limit = at.cursor, at.step.limit
    if limit:
        visits = cursor.visits.setdefault(cursor.step, Visits(count=0, first_at=at.now))
        spent = ""
        if visits.count >= limit.visits:
            spent = f"has had its {counted(limit.visits, 'visit')}"
        elif at.now > visits.first_at + limit.within:
            spent = f"was first entered more than {format_duration(limit.within)} ago"
        if spent:
            text = f"{cursor.step} {spent}, so the run goes to {limit.then}."
            cursor.last_choice = cursor.last_choice | {"facts": {"Limit reached": text}}
            at.leave("limit", limit.then, "limit", text)
            return
        visits.count += 1
    cursor.entered += 1
    cursor.entry_noted = False
    at.move(Phase.START)


def _start(at: Position) -> None:
    step = at.step
    if not at.size_checked and at.is_too_large():
        at.ask(questions.data_too_large(at))
        return
    at.size_checked = True
    match step:
        case Switch():
            _choose(at, step)
        case Set():
            _set(at, step)
        case Call():
            at.cursor.call = CallProgress(visit=at.begin_visit())
            at.move(Phase.SEND)
        case Fan():
            at.cursor.fan = FanProgress(visit=at.begin_visit())
            fan_out.forget_earlier_visit(at)
            at.move(Phase.FORK)
        case WaitFor():
            key = fit_key(at.render(step.key, escape=str, spell=as_key, no_blanks=True).strip())
            at.move(Phase.LISTEN, waits.end_of(at, step.timeout))
            at.cursor.event_key, limit = key, _length(at, step.timeout)
            at.note("waiting", f"Waiting up to {limit} for the {awaited(step, key)}.")
        case Wait():
            at.move(Phase.SLEEP, waits.end_of(at, step.duration, may_be_zero=True))
            at.note("waiting", f"Waiting {_length(at, step.duration)}.")
        case WaitUntil():
            _wait_until(at, step)
        case Block():
            at.ask(questions.block(at, step))
        case Approve():
            text, until = at.render(step.text, escape=str), waits.end_of(at, step.timeout)
            at.ask(questions.approval(at, step, text, until), until)
        case End():
            _end(at, step)


def _wait_until(at: Position, step: WaitUntil) -> None:
    until = waits.instant_of(at, step.time)
    if until <= at.now:
        at.leave(
            "next", step.next, "done", f"{questions.utc(until)} has passed, so there is no wait."
        )
    else:
        at.note("waiting", f"Waiting until {questions.utc(until)}.")
        at.move(Phase.SLEEP, until)


def _end(at: Position, step: End) -> None:
    output = at.render(step.output)
    _require_within_limits(at, {"vars": {"output": output}, "steps": {}}, {"output": output})
    what = "It" if at.cursor.scope else "The run"
    cause = f"{what} reached its end “{step.id}”, and ended as {step.status}."
    if step.reason:
        cause += f" {shorten(at.render_message(step.reason), LONGEST_REASON)}"
    ending = Ending(status=step.status, cause=cause, output=output)
    if step.escalate:
        ending.escalation = at.placed(questions.ended_as_failed(at, step, cause))
    elif step.status == "failed" and not (step.quiet or at.cursor.scope):
        # A branch's failure is for the step around it to deal with.
        ending.alert = at.placed(questions.ended_as_failed(at, step, cause))
    at.end(ending)


def _choose(at: Position, step: Switch) -> None:
    seen: dict[str, Any] = {}
    label, target, reason = "else", step.otherwise, ""
    condition, verdict = "; ".join(case.when.text for case in step.cases), "false"
    for index, case in enumerate(step.cases):
        evaluation = case.when.evaluate(at.data, at.visit_time)
        seen |= evaluation.seen
        if evaluation.value is not False:
            condition, reason = case.when.text, evaluation.reason
            if evaluation.value:
                label, target, verdict = step.case_label(index), case.then, "true"
            else:
                label, target, verdict = "unknown", step.unknown, "unknown"
            break
    at.cursor.last_choice = {
        "condition": {"step": step.id, "text": condition, "result": verdict, "reason": reason},
        "values": questions.values_seen(seen),
    }
    text = f"“{shorten(condition)}” is {verdict}, so the run goes to {target}."
    at.leave(label, target, "choice", text, {"values": at.cursor.last_choice["values"]})


def _set(at: Position, step: Set) -> None:
    values = at.render(dict(step.values))
    data = {**at.data, "vars": {**at.data["vars"], **values}}
    _require_within_limits(at, data, values)
    at.data = data
    said = ", ".join(f"{name} to {describe(value)}" for name, value in values.items())
    at.leave("next", step.next, "set", shorten(f"Set {said}.", 500))


def _require_within_limits(at: Position, data: Mapping[str, Any], changed: dict[str, Any]) -> None:
    if at.is_too_large(data):
        raise Invalid("too_large", "It would take the run's data past the limit of 4 MB.")
    require_storable(changed)
