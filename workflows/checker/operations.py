"""Checker rules on `api` calls: the operation exists, and is given what it takes."""

from orchestration.core.outbound.openapi.operations import Mismatch, Operation, mismatches
from workflows.language.outline import Outline, RequestOutline
from workflows.language.spelling import code, listed


def check_operation(outline: Outline, request: RequestOutline) -> None:
    arguments = request.arguments or {}
    if request.operation:
        for argument in ("params", "body"):
            _check_names(outline, request, request.operation, argument)
        return
    connection, name = arguments.get("connection"), arguments.get("operation")
    if not (isinstance(connection, str) and isinstance(name, str)):
        return
    if (known := outline.apis(connection)) is None:
        return
    if known:
        message = f"{code(connection)} has no operation {code(name)}."
        fix = outline.speller.advice(name, known, "The builder searches them.")
    else:
        message = f"{code(connection)} has no operations yet."
        fix = f"Import them with `opsconsole connection import {connection} FILE`."
    at = request.locate(("operation",))
    outline.report("unknown-operation", message, fix, at=at, step=request.action.step)


def _check_names(
    outline: Outline, request: RequestOutline, operation: Operation, argument: str
) -> None:
    given = (request.arguments or {}).get(argument)
    found = list(mismatches(operation, argument, given))
    free = [
        name
        for name in operation.named(argument)
        if not isinstance(given, dict) or name not in given
    ]
    meant = {
        each: outline.speller.nearest(each.name, free) for each in found if not each.is_missing
    }
    needed = {each.name for each in found if each.is_missing}
    for each in found:
        if each.is_missing and (
            each.name in meant.values() or _is_null_in_json(operation, each, given)
        ):
            continue
        message, fix = _explained(operation, each, meant.get(each))
        # JSON bodies often take more fields than their file lists.
        is_open = argument == "body" and each.name and not operation.is_body_closed
        is_sure = each.is_missing or not is_open or meant.get(each) in needed
        outline.report(
            "bad-parameter",
            message,
            fix,
            at=request.locate((argument, each.name) if each.name else (argument,)),
            step=request.action.step,
            severity="error" if is_sure else "warning",
        )


def _is_null_in_json(operation: Operation, mismatch: Mismatch, given: object) -> bool:
    is_json = mismatch.argument == "body" and "json" in operation.media_type
    return is_json and isinstance(given, dict) and mismatch.name in given


def _explained(operation: Operation, mismatch: Mismatch, meant: str | None) -> tuple[str, str]:
    argument, name, is_missing = mismatch
    if is_missing:
        return f"{code(operation.id)} needs {code(name)}.", f"Add it under `{argument}`."
    if not name:
        return f"{code(operation.id)} takes no body.", "Remove it. Parameters go under `params`."
    other = "body" if argument == "params" else "params"
    known = operation.named(argument)
    fix = f"Remove it, or use {listed(known)}." if known else "Remove it."
    if name in operation.named(other):
        fix = f"Move it under `{other}`."
    elif meant:
        fix = f"Did you mean {code(meant)}?"
    what = "field" if argument == "body" else "parameter"
    return f"{code(name)} is not a {what} of {code(operation.id)}.", fix
