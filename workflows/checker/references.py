"""Rules on names that point elsewhere: paths into run data, teams and connections."""

from collections.abc import Collection

from orchestration.core.errors import Invalid
from workflows.language.findings import Severity
from workflows.language.outline import Mention, Outline, Reference, RequestOutline
from workflows.language.paths import Location, split
from workflows.language.spelling import code, listed

ROOTS = ("input", "vars", "steps", "run")
RUN_FIELDS = ("id", "workflow", "version", "started_at", "started_by")
APPROVAL_FIELDS = ("decision", "by", "note")
HTTP_FIELDS = ("status", "headers", "body")


def check_reference(outline: Outline, reference: Reference) -> None:
    try:
        root, *rest = split(reference.text)
    except Invalid as error:
        _report(outline, reference, error.detail, "Shorten the path.")
        return
    if root == "run":
        _require_field(outline, reference, tuple(rest), "the run", RUN_FIELDS)
    elif root == "steps" and rest:
        _check_result(outline, reference, str(rest[0]), tuple(rest[1:]))
    elif root == "result" and not reference.sees_result:
        message = f"{code(reference.text)}: `result` exists only in `expect` and `found`."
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


def check_team(outline: Outline, team: Mention, teams: Collection[str]) -> None:
    if team.text not in teams:
        create = f"Create it with `opsconsole team add {team.text} --member USER`."
        fix = outline.speller.advice(team.text, teams, create)
        message = f"There is no team {code(team.text)}."
        outline.report("unknown-team", message, fix, at=team.at, step=team.step)


def check_connection(
    outline: Outline, request: RequestOutline, connections: Collection[str]
) -> None:
    name = (request.arguments or {}).get("connection")
    if isinstance(name, str) and "{{" not in name and name not in connections:
        create = f"Create it with `opsconsole connection add {name} --url URL`."
        outline.report(
            "unknown-connection",
            f"There is no connection {code(name)}.",
            outline.speller.advice(name, connections, create),
            at=request.locate(("connection",)),
            step=request.action.step,
        )


def _check_result(outline: Outline, reference: Reference, name: str, rest: Location) -> None:
    step = outline.body.steps.get(name)
    if step is None:
        fix = outline.speller.advice(name, outline.body.steps, "Name a `call` or `approve` step.")
        _report(outline, reference, f"{code(reference.text)} names no step.", fix)
    elif step.kind == "approve":
        _require_field(outline, reference, rest, "an approval", APPROVAL_FIELDS)
    elif step.kind == "call":
        if {each.action.text for each in step.requests} == {"http"}:
            # Only a warning: a person's patch, or a simulation, can give a result another shape.
            _require_field(outline, reference, rest, "an `http` result", HTTP_FIELDS, "warning")
    elif step.kind is not None:
        message = f"{code(reference.text)}: {code(step.kind)} steps have no result."
        fix = "Read what it sets as `vars.NAME`." if step.kind == "set" else ""
        _report(outline, reference, message, fix or "Name a `call` or `approve` step.")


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
