"""The `call` step: sends a request or runs another action, with retries and fallbacks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Self

from orchestration.core import actions
from orchestration.core.queue.retry import MAX_ATTEMPTS, RetryPolicy
from orchestration.core.util.durations import format_duration
from workflows.language import definition
from workflows.language.definition import CHILD_RUN, DEFAULT_TIMEOUT, ESCALATE, ON_END, ON_END_SCOPE
from workflows.language.form_fields import Part, WayFields
from workflows.language.outline import BodyOutline, RequestOutline, StepOutline
from workflows.language.paths import split
from workflows.language.sections import Section
from workflows.language.state.commands import AwaitChild, Command
from workflows.language.state.cursor import CallProgress, Phase, Problem
from workflows.language.state.position import Position
from workflows.language.steps.base import (
    ON_FAILURE,
    TIMEOUT,
    WAY_ON,
    Answer,
    ResultShape,
    count_key,
    duration_key,
    flag_key,
    object_key,
    read_on_failure,
    reference,
    text_key,
)
from workflows.language.steps.call import pages
from workflows.language.steps.call.form import call_fields
from workflows.language.steps.call.reading import FOLDED, read_request
from workflows.language.steps.call.requests import CallSettings, Request, Verify, candidates
from workflows.language.steps.call.visit import CallVisit

_REQUEST_EXAMPLE = "call: http, with: {connection: NAME, path: /items}"
_RETRY = {
    "attempts": count_key("Counts the first.", MAX_ATTEMPTS),
    "delay": duration_key("The first pause."),
    "backoff": {"type": "number", "minimum": 1, "description": "Multiplies each pause."},
    "within": duration_key("No retry starts later than this after the first attempt."),
}
UNDO_KEYS = {
    "call": reference("action"),
    "with": {"type": "object", "description": "The action's arguments."},
    "timeout": TIMEOUT,
    "retry": object_key(_RETRY),
    "idempotent": flag_key("The partner honours Idempotency-Key."),
    "verify": reference("verify"),
    "expect": text_key("A condition on `result`. If it is not true, the call has failed."),
    "read": flag_key("This POST changes nothing."),
    "soft_errors": {"description": "`off`, or rules for judging a 2xx."},
}
FALLBACK_KEYS = {key: UNDO_KEYS[key] for key in ("call", "with", "expect", *FOLDED)}
VERIFY_KEYS = {
    **{key: UNDO_KEYS[key] for key in ("call", "with")},
    "found": text_key("A condition on `result` that says that the write is there."),
    "after": duration_key("The time to settle before looking."),
    **{key: UNDO_KEYS[key] for key in FOLDED},
}


@dataclass(frozen=True, kw_only=True)
class Call(CallSettings):
    name, example = "call", "http"
    keys = {
        **UNDO_KEYS,
        "next": WAY_ON,
        "key": text_key("Makes a write happen once, whichever run sends it."),
        "fallback": {"type": "array", "items": reference("fallback")},
        "on_failure": ON_FAILURE,
        "undo": reference("undo"),
    }
    title, first_name = "Call an action", "call"
    about = "Sends a request or a notice, proposes an order, or runs another workflow."

    @classmethod
    def read(cls, section: Section, step: StepOutline, body: BodyOutline) -> Self | None:
        call = cls._read_sending(section, step, "call")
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
        return replace(
            call, next=onward, fallbacks=usable, key=key, on_failure=on_failure, undo=undo
        )

    @classmethod
    def _read_sending(cls, section: Section, step: StepOutline, role: str) -> Self | None:
        """What a call and its undo have in common."""
        request = read_request(section, step, role)
        retry = _read_retry(section)
        verify = _read_verify(section, step, retry)
        is_child = request is not None and request.action == CHILD_RUN
        timeout = section.duration(
            "timeout", most=timedelta.max if is_child else actions.MAX_TIMEOUT
        )
        idempotent = section.flag("idempotent")
        if request is None:
            return None
        return cls(
            id=step.id,
            next=definition.FINISH,
            request=request,
            timeout=timeout if timeout and not is_child else DEFAULT_TIMEOUT,
            child_deadline=timeout if is_child else None,
            retry=retry,
            idempotent=bool(idempotent),
            verify=verify,
        )

    @classmethod
    def form(cls, part: Part, ways: WayFields) -> None:
        call_fields(part, ways)

    @classmethod
    def result_shape(cls, step: StepOutline) -> ResultShape | None:
        requests = [each for each in step.requests if each.role != "undo"]
        if len(shapes := {_result_fields(each) for each in requests}) == 1 and (
            fields := shapes.pop()
        ):
            holder = (
                "a list of `pages`"
                if requests[0].is_paged
                else f"the result of `{requests[0].action.text}`"
            )
            # Only a warning: a person's patch, or a simulation, can give a result another shape.
            return ResultShape(holder, fields, "warning")
        return None

    @classmethod
    def time_conflicts(cls, step: StepOutline) -> Iterator[tuple[str, str]]:
        retry = step.step.retry if isinstance(step.step, Call) else None
        if retry and retry.attempts > 1 and retry.delay > retry.within:
            yield (
                f"The retry `delay` of {format_duration(retry.delay)} outlasts its `within` of "
                f"{format_duration(retry.within)}, so there is never a second attempt.",
                "Lengthen `within` under `retry`, or shorten `delay`.",
            )

    def summary(self) -> str:
        request = self.request
        if request.action == CHILD_RUN:
            return f"run {request.arguments.get('name')}"
        return request.summary

    def box_note(self) -> str:
        return "has an undo" if self.undo else ""

    def most_calls(self) -> int:
        attempts = self.retry.attempts
        look_ups = attempts * attempts * _most_pages(self.verify.request) if self.verify else 0
        return self.most_rounds * (attempts * sum(map(_most_pages, candidates(self))) + look_ups)

    def most_seconds(self) -> float:
        attempts = self.retry.attempts
        # A partner's Retry-After can stretch the pauses to the whole of `within`.
        pauses = self.retry.within.total_seconds() if attempts > 1 else 0
        series = attempts * self.timeout.total_seconds() + pauses
        verifying = 0.0
        if self.verify:
            looking = series * _most_pages(self.verify.request)
            verifying = attempts * (self.verify.after.total_seconds() + looking)
        return self.most_rounds * (series * sum(map(_most_pages, candidates(self))) + verifying)

    def script_answers(self) -> dict[str, tuple[str, ...]]:
        return super().script_answers() | {
            self.id: _outcomes(self.request),
            f"{self.id}.fallback": _outcomes(*self.fallbacks),
            f"{self.id}.verify": ("found", "absent", "transient", "persistent"),
            f"{self.id}.outcome": ("applied", "not_applied"),
        }

    def start(self, at: Position) -> None:
        at.cursor.call = CallProgress(visit=at.begin_visit())
        at.move(Phase.SEND)

    def proceed(self, at: Position) -> Command | None:
        visit = CallVisit(at)
        if at.cursor.phase is Phase.CHILD:
            assert visit.progress.child
            return AwaitChild(visit.progress.child)
        assert not at.cursor.in_flight, "a call in flight must be answered first"
        if not visit.is_too_late_to_resend():
            return visit.next_send()
        visit.find_out()
        return None

    def rerun(self, at: Position, correction: str) -> None:
        CallVisit(at).rerun(correction)

    def decide(self, at: Position, answer: Answer) -> bool:
        if answer.problem is not Problem.UNKNOWN_OUTCOME:
            return super().decide(at, answer)
        applied = answer.action == "applied"
        is_supplied = any(split(path)[:2] == ("steps", self.id) for path in answer.changed)
        result = at.data["steps"].get(self.id) if is_supplied else {}
        how = f"{answer.by} says that it {'went' if applied else 'did not go'} through."
        CallVisit(at).concluded(
            applied=applied,
            how=how + answer.quoted,
            result=result if applied else None,
            timed=False,
        )
        return True


def _result_fields(request: RequestOutline) -> tuple[str, ...]:
    action = actions.registered().get(request.action.text)
    if request.is_paged:
        return tuple(pages.SAMPLE)
    return tuple(action.sample(request.arguments or {})) if action and action.sample else ()


def _most_pages(request: Request) -> int:
    return request.pages.limit if request.pages else 1


def _outcomes(*requests: Request) -> tuple[str, ...]:
    """What commits with its step can only succeed or be refused."""
    certain = any(actions.registered()[each.action].in_transaction for each in requests)
    return ("ok", "persistent") if certain else ("ok", "transient", "persistent", "unknown")


def _read_undo(call: Section, step: StepOutline, body: BodyOutline) -> definition.Body | None:
    section = call.section("undo", f"{{{_REQUEST_EXAMPLE}}}")
    if section is None:
        return None
    section.allow(UNDO_KEYS, "`undo`")
    undo, name = Call._read_sending(section, step, "undo"), f"{step.id[:95]}.undo"
    if undo is None:
        return None
    return definition.Body(
        scope=definition.scope_of(body.scope, step.id, "undo"),
        start=name,
        steps={name: replace(undo, id=name, on_failure=ESCALATE)},
    )


def read_on_end(workflow: Section) -> definition.Body | None:
    section = workflow.section(ON_END, f"{{{_REQUEST_EXAMPLE}}}")
    if section is None:
        return None
    section.allow(UNDO_KEYS, "`on_end`")
    step = StepOutline(id=ON_END, line=section.line())
    workflow.outline.lone_calls.append(step)
    if (call := Call._read_sending(section, step, ON_END)) is None:
        return None
    steps = {ON_END: replace(call, on_failure=ESCALATE)}
    return definition.Body(scope=ON_END_SCOPE, start=ON_END, steps=steps)


def _read_fallback(section: Section, step: StepOutline) -> Request | None:
    section.allow(FALLBACK_KEYS, "a fallback")
    return read_request(section, step, "fallback")


def _read_retry(call: Section) -> RetryPolicy:
    section = call.section("retry", "{attempts: 3, delay: 30s, backoff: 2, within: 1h}")
    if section is None:
        return RetryPolicy()
    section.allow(_RETRY, "`retry`")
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
    section.allow(VERIFY_KEYS, "`verify`")
    request = read_request(section, step, "verify")
    section.require("found", example)
    found = section.condition("found", sees_result=True)
    after = section.duration("after", may_be_zero=True)
    if request is None or found is None:
        return None
    return Verify(request=request, found=found, after=retry.delay if after is None else after)
