"""Fills a call step's data into its requests and its key."""

import hashlib
from typing import Any

from orchestration.core import actions
from orchestration.core.errors import Invalid
from workflows.engine.cursor import CallProgress
from workflows.engine.needs import Send
from workflows.engine.position import Position
from workflows.language.definition import Call, Request
from workflows.language.paths import MISSING, lookup
from workflows.language.templates import MissingData, paths_in, render

_LONGEST_KEY = 300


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
    writes = [_filled_if_possible(at, each) for each in candidates(step) if each.writes]
    return Send(filled, step.timeout, _key(at, step, progress), writes)


def describe(request: actions.Request) -> str:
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
    return actions.Request(request.action, arguments)


def _filled_if_possible(at: Position, request: Request) -> actions.Request:
    try:
        return _filled(at, request)
    except (MissingData, Invalid):
        return actions.Request(request.action, request.arguments)


def _key(at: Position, step: Call, progress: CallProgress) -> str:
    if step.key is None:
        return f"run {at.data['run']['id']}, {step.id} (visit {at.strand}.{progress.visit})"
    _require_filled(at, step.key)
    key = str(render(step.key, at.data, escape=str))
    if len(key) > _LONGEST_KEY:
        return f"{key[:_LONGEST_KEY]}…{hashlib.sha256(key.encode()).hexdigest()}"
    return key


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
