"""Decides what a strand does next. It touches no clock, database or network.

The engine and the simulator both drive it, so a simulation is the real decision code.
"""

from collections.abc import Mapping
from typing import Any

from orchestration.core.durations import format_duration
from orchestration.core.errors import Invalid
from orchestration.core.values import describe, require_storable, shorten, size_exceeds
from workflows.engine import questions
from workflows.engine.calling import Calling
from workflows.engine.cursor import CallProgress, Ending, Phase, Visits
from workflows.engine.needs import Ask, Breathe, Need, Sleep
from workflows.engine.position import MAX_DATA_BYTES, Position
from workflows.language.definition import Approve, Block, Call, End, Set, Switch, Wait
from workflows.language.templates import MissingData, render

MOVES_PER_TURN = 400


def advance(at: Position) -> Need:
    """Runs steps until something outside is needed."""
    for _ in range(MOVES_PER_TURN):
        try:
            if need := _move(at):
                return need
        except MissingData as missing:
            at.ask(questions.missing_data(at, missing.paths))
        except Invalid as refusal:
            at.ask(questions.data_too_large(at, refusal.detail))
    return Breathe()


def asked(at: Position) -> None:
    """Notes that the question has been put to a person."""
    if at.cursor.phase is Phase.ASK and at.cursor.question:
        at.note("asked", at.cursor.question.cause)
        at.cursor.phase = Phase.ASKED


def _move(at: Position) -> Need | None:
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
        text = f"Nobody decided within {format_duration(step.timeout)}."
        cursor.last_choice = {"facts": {f"Approval at {step.id}": text}}
        at.leave("on_timeout", step.on_timeout, "timeout", text)
    elif early and cursor.wake_at:
        return Sleep(cursor.wake_at)
    elif cursor.phase is Phase.ARRIVE:
        _arrive(at)
    elif cursor.phase is Phase.START:
        _start(at)
    elif cursor.phase is Phase.SLEEP:
        assert isinstance(step, Wait)
        at.leave("next", step.next, "done", "The wait is over.")
    else:
        assert not cursor.in_flight, "a call in flight must be answered first"
        calling = Calling(at)
        if not calling.is_too_late_to_resend():
            return calling.need()
        calling.find_out()
    return None


def _arrive(at: Position) -> None:
    cursor, limit = at.cursor, at.step.limit
    if limit:
        visits = cursor.visits.setdefault(cursor.step, Visits(count=0, first_at=at.now))
        spent = ""
        if visits.count >= limit.visits:
            spent = f"has had its {limit.visits} visit{'s' * (limit.visits != 1)}"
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
    if not at.size_checked and size_exceeds(at.data, MAX_DATA_BYTES):
        at.ask(questions.data_too_large(at))
        return
    at.size_checked = True
    match step:
        case Switch():
            _choose(at, step)
        case Set():
            _set(at, step)
        case Call():
            at.cursor.call = CallProgress(
                visit=at.cursor.unfinished_writes.pop(step.id, at.cursor.entered)
            )
            at.move(Phase.SEND)
        case Wait():
            at.note("waiting", f"Waiting {format_duration(step.duration)}.")
            at.move(Phase.SLEEP, at.now + step.duration)
        case Block():
            at.ask(questions.block(at, step))
        case Approve():
            text = render(step.text, at.data, escape=str)
            at.ask(questions.approval(at, step, text), at.now + step.timeout)
        case End():
            output = _within_limits({"output": render(step.output, at.data)})["output"]
            cause = f"The run reached its end “{step.id}”, and ended as {step.status}."
            at.end(Ending(status=step.status, cause=cause, output=output))


def _choose(at: Position, step: Switch) -> None:
    seen: dict[str, Any] = {}
    label, target, reason = "else", step.otherwise, ""
    condition, verdict = "; ".join(case.when.text for case in step.cases), "false"
    for index, case in enumerate(step.cases):
        evaluation = case.when.evaluate(at.data)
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
    if step.id not in at.cursor.choices_made:
        at.cursor.choices_made.append(step.id)
    text = f"“{shorten(condition)}” is {verdict}, so the run goes to {target}."
    at.leave(label, target, "choice", text, {"values": at.cursor.last_choice["values"]})


def _set(at: Position, step: Set) -> None:
    values = render(dict(step.values), at.data)
    at.data = _within_limits({**at.data, "vars": {**at.data["vars"], **values}}, changed=values)
    said = ", ".join(f"{name} to {describe(value)}" for name, value in values.items())
    at.leave("next", step.next, "set", shorten(f"Set {said}.", 500))


def _within_limits(
    data: dict[str, Any], changed: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    if size_exceeds(data, MAX_DATA_BYTES):
        raise Invalid("too_large", "It would take the run's data past the limit of 4 MB.")
    require_storable(data if changed is None else dict(changed))
    return data
