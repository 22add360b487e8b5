"""Reads a `call` step."""

from collections.abc import Collection
from dataclasses import replace
from datetime import timedelta
from typing import Any

from orchestration.core import actions
from orchestration.core.queue.retry import MAX_ATTEMPTS, RetryPolicy
from workflows.language import definition
from workflows.language.definition import (
    CHILD_RUN,
    DEFAULT_TIMEOUT,
    ESCALATE,
    REVIEW,
    Call,
    Request,
    Verify,
)
from workflows.language.outline import BodyOutline, Exit, Mention, RequestOutline, StepOutline
from workflows.language.sections import Section
from workflows.language.spelling import code, keyword

# Arguments that say how to judge the call, and so read well beside `with` too.
_FOLDED = ("read", "soft_errors")
UNDO_KEYS = ("with", "timeout", "retry", "idempotent", "verify", "expect", *_FOLDED)
CALL_KEYS = (*UNDO_KEYS, "next", "key", "fallback", "on_failure", "undo")
_REQUEST_EXAMPLE = "call: http, with: {connection: NAME, path: /items}"


def read_call(section: Section, step: StepOutline, body: BodyOutline) -> Call | None:
    call = _read_sending(section, step, "call")
    fallbacks = [
        _read_fallback(fallback, step)
        for fallback in section.sections("fallback", f"{{{_REQUEST_EXAMPLE}}}")
        if fallback
    ]
    key = section.template("key", '"ship-{{ input.order_id }}"')
    # A safeguard that is written wrongly has its own finding, and is not also called absent.
    step.idempotent = "idempotent" in section and section.flag("idempotent") is not False
    step.verified = "verify" in section
    onward = section.way_on("next", step)
    on_failure = read_on_failure(section, step, body.steps)
    undo = _read_undo(section, step, body)
    if call is None or onward is None:
        return None
    usable = tuple(filter(None, fallbacks))
    return replace(call, next=onward, fallbacks=usable, key=key, on_failure=on_failure, undo=undo)


def _read_sending(section: Section, step: StepOutline, role: str) -> Call | None:
    """What a call and its undo have in common."""
    request = _read_request(section, step, role)
    retry = _read_retry(section)
    verify = _read_verify(section, step, retry)
    is_child = request is not None and request.action == CHILD_RUN
    timeout = section.duration("timeout", most=timedelta.max if is_child else actions.MAX_TIMEOUT)
    idempotent = section.flag("idempotent")
    if request is None:
        return None
    return Call(
        id=step.id,
        next=definition.FINISH,
        request=request,
        timeout=timeout if timeout and not is_child else DEFAULT_TIMEOUT,
        child_deadline=timeout if is_child else None,
        retry=retry,
        idempotent=bool(idempotent),
        verify=verify,
    )


def _read_undo(call: Section, step: StepOutline, body: BodyOutline) -> definition.Body | None:
    section = call.section("undo", f"{{{_REQUEST_EXAMPLE}}}")
    if section is None:
        return None
    section.allow(("call", *UNDO_KEYS), "`undo`")
    undo, name = _read_sending(section, step, "undo"), f"{step.id[:95]}.undo"
    if undo is None:
        return None
    return definition.Body(
        scope=definition.scope_of(body.scope, step.id, "undo"),
        start=name,
        steps={name: replace(undo, id=name, on_failure=ESCALATE)},
    )


def _read_request(section: Section, step: StepOutline, role: str) -> Request | None:
    if role != "call":
        section.require("call", "http")
    action = section.text("call", "http")
    given = section.mapping("with", "{connection: NAME, path: /items}")
    section.note_templates("with")
    arguments = dict(given or {})
    folded = {}
    for name in [name for name in _FOLDED if name in section]:
        if name in arguments:
            message = f"{code(name)} is written both here and under `with`."
            section.report(name, message, "Remove one of the two.")
        arguments[name], folded[name] = section.get(name), section.locate(name)
    expect = section.condition("expect", sees_result=True) if role != "verify" else None
    if action is None:
        return None
    action = action.strip().lower()
    step.requests.append(
        RequestOutline(
            role=role,
            action=Mention(action, section.locate("call"), step.id),
            arguments=None if given is None and "with" in section else arguments,
            at=section.locate("with"),
            folded=folded,
        )
    )
    return Request(action=action, arguments=arguments, expect=expect)


def _read_fallback(section: Section, step: StepOutline) -> Request | None:
    section.allow(("call", "with", "expect", *_FOLDED), "a fallback")
    return _read_request(section, step, "fallback")


def _read_retry(call: Section) -> RetryPolicy:
    section = call.section("retry", "{attempts: 3, delay: 30s, backoff: 2, within: 1h}")
    if section is None:
        return RetryPolicy()
    section.allow(("attempts", "delay", "backoff", "within"), "`retry`")
    given: dict[str, Any] = {
        "attempts": section.count("attempts", most=MAX_ATTEMPTS),
        "delay": section.duration("delay", may_be_zero=True),
        "backoff": section.number("backoff", least=1),
        "within": section.duration("within"),
    }
    return replace(RetryPolicy(), **{key: each for key, each in given.items() if each is not None})


def _read_verify(call: Section, step: StepOutline, retry: RetryPolicy) -> Verify | None:
    example = "result.body.items is not empty"
    section = call.section("verify", f"{{{_REQUEST_EXAMPLE}, found: {example}}}")
    if section is None:
        return None
    section.allow(("call", "with", "found", "after", *_FOLDED), "`verify`")
    request = _read_request(section, step, "verify")
    section.require("found", example)
    found = section.condition("found", sees_result=True)
    after = section.duration("after", may_be_zero=True)
    if request is None or found is None:
        return None
    return Verify(request=request, found=found, after=retry.delay if after is None else after)


def read_on_failure(section: Section, step: StepOutline, steps: Collection[str]) -> str:
    written = section.text("on_failure", REVIEW)
    if written is None:
        step.lacks_an_exit |= "on_failure" in section
        return REVIEW
    recovery = keyword(written)
    if recovery not in (REVIEW, ESCALATE):
        step.exits.append(Exit("on_failure", written, section.line("on_failure")))
        return written
    spellings = (written, recovery, recovery.title(), recovery.upper())
    if namesake := next((name for name in spellings if name in steps), None):
        section.report(
            "on_failure",
            f"`on_failure: {written}` could mean the built-in {recovery} "
            f"or the step named {code(namesake)}.",
            f"Rename that step, for example to `{recovery}_by_hand`.",
        )
        step.lacks_an_exit = True
    return recovery
