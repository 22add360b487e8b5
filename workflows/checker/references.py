"""Checker rules on paths such as `steps.pay.body`: each must name something that exists."""

from collections.abc import Collection
from typing import Any

from orchestration.core import actions
from orchestration.core.errors import Invalid
from orchestration.core.outbound.openapi.arguments import speaks_http
from workflows.language.definition import ON_END
from workflows.language.findings import Severity
from workflows.language.outline import BodyOutline, Outline, Reference, StepOutline
from workflows.language.paths import ROOTS, Location, split
from workflows.language.spelling import code, keyword, listed
from workflows.language.steps.base import KINDS, kind_of

RUN_FIELDS = ("id", "workflow", "version", "started_at", "started_by", "scheduled_for", "webhook")
END_FIELDS = ("status", "reason", "output")  # of `run`, in `on_end`
WEBHOOK_FIELDS = ("headers", "query")
FAILURE_FIELDS = ("message", "kind", "attempts")


def check_reference(outline: Outline, reference: Reference) -> None:
    try:
        root, *rest = split(reference.text)
    except Invalid as error:
        _report(outline, reference, error.detail, "Shorten the path.")
        return
    if reference.at[0] == "triggers" and "poll" in map(keyword, map(str, reference.at[1:3])):
        _check_in_poll(outline, reference, str(root))
    elif reference.at[0] == "triggers":
        _check_in_trigger(outline, reference, (root, *rest))
    elif keyword(str(reference.at[0])) == "concurrency" and root not in ("input", "env"):
        message = f"{code(reference.text)}: the key is needed before the run takes its first step."
        _report(outline, reference, message, "Read only `input` and `env`.")
    elif root == "env" and not rest:
        _report(outline, reference, "`env` is read by name.", "Write it like `env.NAME`.")
    elif root == "run":
        _check_run(outline, reference, tuple(rest))
    elif root == "failures" and rest:
        _check_failure(outline, reference, str(rest[0]), tuple(rest[1:]))
    elif root == "input":
        _check_input(outline, reference, tuple(rest))
    elif root == "item":
        bodies = outline.step_at(reference.at)[0].outwards()
        if not any(body.holder and body.holder.kind == "for_each" for body in bodies):
            message = f"{code(reference.text)}: `item` exists only in the body of a `for_each`."
            _report(outline, reference, message, "Move this step under `do`, or read `input`.")
    elif root == "steps" and rest:
        _check_result(outline, reference, str(rest[0]), tuple(rest[1:]))
    elif root == "result" and not reference.sees_result:
        message = f"{code(reference.text)}: `result` exists only in `expect`, `found` and `pages`."
        _report(outline, reference, message, "Read a call's result as `steps.STEP`.")
    elif root not in (*ROOTS, "result"):
        roots = (*ROOTS, "result") if reference.sees_result else ROOTS
        likely = "steps" if root in outline.body.steps else "input"
        choice = f"Write it like {code(f'{likely}.{reference.text}')}."
        if not rest:
            choice += " If it is meant as text in a condition, put it in quotes."
        meant = outline.speller.nearest(str(root), roots)
        fix = f"Did you mean {code(meant)}?" if meant else choice
        message = f"{code(reference.text)} must start with {listed(roots)}."
        _report(outline, reference, message, fix)


def _check_in_trigger(outline: Outline, reference: Reference, path: Location) -> None:
    """A delivery need not fit the `input` schema until it starts a run."""
    if path[:2] == ("run", "webhook"):
        _check_run(outline, reference, path[1:])
    elif path[0] != "input":
        message = f"{code(reference.text)}: a trigger can read only `input` and `run.webhook`."
        _report(outline, reference, message, f"Write it like {code(f'input.{reference.text}')}.")


def _check_in_poll(outline: Outline, reference: Reference, root: str) -> None:
    is_id = keyword(str(reference.at[-1])) == "id" and len(reference.at) <= 4
    if root != ("item" if is_id else "result" if reference.sees_result else ""):
        message = f"{code(reference.text)}: a poll has no run, and so no such data."
        _report(
            outline, reference, message, "Its `items` reads `result`, and its `id` reads `item`."
        )


def _check_run(outline: Outline, reference: Reference, rest: Location) -> None:
    has_ended = keyword(str(reference.at[0])) == ON_END
    _require_field(outline, reference, rest, "the run", RUN_FIELDS + END_FIELDS * has_ended)
    if rest[:1] == ("webhook",):
        _require_field(outline, reference, rest[1:], "`run.webhook`", WEBHOOK_FIELDS)
    if (
        rest[:2] == ("webhook", "headers")
        and (name := "".join(map(str, rest[2:3]))) != name.lower()
    ):
        message = f"{code(reference.text)}: the names of headers are in small letters."
        _report(outline, reference, message, f"Did you mean {code(name.lower())}?")


def failure_fields(step: StepOutline) -> tuple[str, ...]:
    """What `failures.ID` holds for that step. It is nothing unless a step handles its failure."""
    if not any(each.label == "on_failure" for each in step.exits):
        return ()
    is_http = any(speaks_http(actions.registered().get(each.action.text)) for each in step.requests)
    return (*FAILURE_FIELDS, "status", "body") if is_http else FAILURE_FIELDS


def _check_failure(outline: Outline, reference: Reference, name: str, rest: Location) -> None:
    found = steps_named(outline, reference.at, name)
    if not found:
        _report_out_of_sight(outline, reference, name)
    elif fields := max(map(failure_fields, found), key=len):
        _require_field(outline, reference, rest, "that failure", fields)
    elif found[0].kind is not None:
        message = f"{code(reference.text)}: no step runs after {code(name)} has failed."
        _report(outline, reference, message, "Name a call whose `on_failure` is a step.")


def _check_input(outline: Outline, reference: Reference, rest: Location) -> None:
    schema: Any = outline.input_schema
    for segment in map(str, rest):
        fields = schema.get("properties", {}) if isinstance(schema, dict) else {}
        if segment not in fields:
            closed = fields and schema.get("additionalProperties") is False
            if closed and not schema.get("patternProperties"):
                _require_field(outline, reference, (segment,), "the `input` schema", tuple(fields))
            return
        schema = fields[segment]


def _in_sight(
    body: BodyOutline, within: Collection[StepOutline | None], name: str
) -> list[StepOutline]:
    """A body's own step of that name, or those whose results its `parallel` steps hand back."""
    if name in body.steps and kind_of(body.steps[name]).has_result:
        return [body.steps[name]]
    joined = (
        branch
        for step in body.steps.values()
        if step.kind == "parallel" and not any(step is holder for holder in within)
        for branch in step.bodies.values()
    )
    found = [step for branch in joined for step in _in_sight(branch, (), name)]
    return found or ([body.steps[name]] if name in body.steps else [])


def steps_named(outline: Outline, at: Location, name: str) -> list[StepOutline]:
    """What `steps.NAME` means at this place in the file."""
    bodies = outline.step_at(at)[0].outwards()
    within = [body.holder for body in bodies]
    return next(filter(None, (_in_sight(body, within, name) for body in bodies)), [])


def _check_result(outline: Outline, reference: Reference, name: str, rest: Location) -> None:
    found = steps_named(outline, reference.at, name)
    if not found:
        _report_out_of_sight(outline, reference, name)
        return
    step, kind = found[0], kind_of(found[0])
    if len(found) > 1 and kind.has_result:
        message = f"{code(reference.text)}: several branches have a step {code(name)}."
        _report(outline, reference, message, "Give those steps different names.")
    elif shape := kind.result_shape(step):
        _require_field(outline, reference, rest, *shape)
        if step.form and rest[:1] == ("values",) and not step.form.get("additionalProperties"):
            _require_field(
                outline, reference, rest[1:], "that form", tuple(step.form["properties"])
            )
    elif step.kind and not kind.has_result:
        message = f"{code(reference.text)}: {code(step.kind)} steps have no result."
        fix = "Read what it sets as `vars.NAME`." if step.kind == "set" else _name_another()
        _report(outline, reference, message, fix)


def _name_another() -> str:
    return f"Name a {listed(name for name, kind in KINDS.items() if kind.has_result)} step."


def _report_out_of_sight(outline: Outline, reference: Reference, name: str) -> None:
    homes = {step.id: body for body, step in outline.places.values()}
    if name not in homes:
        fix = outline.speller.advice(name, homes, _name_another())
        _report(outline, reference, f"{code(reference.text)} names no step.", fix)
        return
    holder = homes[name].holder
    assert holder is not None
    fix = "Read it after the `parallel` step, once every branch has ended."
    if holder.kind == "for_each":
        fix = (
            f"Give the body's `end` an `output`, and read the list of them as `steps.{holder.id}`."
        )
    message = (
        f"{code(reference.text)}: that step is inside {code(holder.id)}, out of sight of here."
    )
    _report(outline, reference, message, fix)


def _require_field(
    outline: Outline,
    reference: Reference,
    path: Location,
    holder: str,
    fields: tuple[str, ...],
    severity: Severity = "error",
) -> None:
    if path and path[0] not in fields:
        message = f"{code(reference.text)}: {holder} has no {code(path[0])}."
        fix = outline.speller.advice(str(path[0]), fields, f"Use {listed(fields)}.")
        _report(outline, reference, message, fix, severity)


def _report(
    outline: Outline, reference: Reference, message: str, fix: str, severity: Severity = "error"
) -> None:
    outline.report(
        "bad-reference", message, fix, at=reference.at, step=reference.step, severity=severity
    )
