"""Fills a call step's data into its requests and its key."""

from typing import Any

from orchestration.core import actions
from orchestration.core.errors import Invalid
from orchestration.core.values import fit_key, size_exceeds
from workflows.engine.cursor import CallProgress
from workflows.engine.needs import Send
from workflows.engine.position import MAX_DATA_BYTES, Position
from workflows.language.definition import CHILD_RUN, Call, Request
from workflows.language.paths import MISSING, lookup
from workflows.language.templates import MissingData, paths_in, render


def candidates(step: Call) -> tuple[Request, ...]:
    return (step.request, *step.fallbacks)


def fill(at: Position, step: Call, progress: CallProgress, *, looking: bool) -> Send:
    """Raises MissingData before the write, rather than after it, if `verify` would lack any."""
    request = candidates(step)[progress.candidate]
    filled = _filled(at, request)
    if step.verify and not progress.candidate:
        look = _filled(at, step.verify.request)
        if looking:
            return Send(look, step.timeout)
    if not request.writes:
        return Send(filled, step.timeout)
    writes = [
        filled if each is request else _filled_if_possible(at, each)
        for each in candidates(step)
        if each.writes
    ]
    return Send(filled, step.timeout, _key(at, step, progress), writes)


def describe(request: actions.Request) -> str:
    if request.action == CHILD_RUN:
        return f"a run of {request.arguments.get('name')}"
    if request.action != "http":
        return request.action
    method, path = request.arguments.get("method", "GET"), request.arguments.get("path", "/")
    return f"{str(method).upper()} {path} on {request.target}"


def _filled(at: Position, request: Request) -> actions.Request:
    escapes = actions.registered()[request.action].escapes
    plain = {name: value for name, value in request.arguments.items() if name not in escapes}
    arguments = render(plain, at.data)
    for name in escapes.keys() & request.arguments.keys():
        _require_filled(at, request.arguments[name])
        arguments[name] = render(request.arguments[name], at.data, escape=escapes[name])
    # A value that is named many times costs nothing until it is written out.
    if size_exceeds(arguments, MAX_DATA_BYTES):
        raise Invalid("too_large", "Its filled-in arguments would pass the limit of 4 MB.")
    return actions.Request(request.action, arguments)


def _filled_if_possible(at: Position, request: Request) -> actions.Request:
    try:
        return _filled(at, request)
    except (MissingData, Invalid):
        return actions.Request(request.action, request.arguments)


def _key(at: Position, step: Call, progress: CallProgress) -> str:
    if step.key is None:
        return f"{at.lineage}, {step.id} (visit {at.cursor.path}{progress.visit})"
    return fit_key(filled_key(at, step.key))


def filled_key(at: Position, template: str) -> str:
    _require_filled(at, template)
    return str(render(template, at.data, escape=str))


def _require_filled(at: Position, template: Any) -> None:
    """A blank id would give many items one key, or aim a request at a whole collection."""
    values = {path: lookup(at.data, path) for path in paths_in(template)}
    blank = [
        path
        for path, value in values.items()
        if value is MISSING or value is None or (isinstance(value, str) and not value.strip())
    ]
    if blank:
        raise MissingData(tuple(blank))
