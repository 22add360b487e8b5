"""Fills a call step's data into its requests and its key."""

import json
from typing import Any

from orchestration.core import actions
from orchestration.core.errors import Invalid
from orchestration.core.util.exact_json import as_decimal
from orchestration.core.values import fit_key, size_exceeds
from workflows.engine.cursor import CallProgress
from workflows.engine.needs import Send
from workflows.engine.position import MAX_DATA_BYTES, Position
from workflows.language.definition import CHILD_RUN, Call, Request
from workflows.language.expressions.numbers import UNROUNDED
from workflows.language.expressions.values import Unknown
from workflows.language.templates import sole_expression


def candidates(step: Call) -> tuple[Request, ...]:
    return (step.request, *step.fallbacks)


def fill(at: Position, step: Call, progress: CallProgress, *, looking: bool) -> Send:
    """Raises Unknown before the write, rather than after it, if `verify` would lack any."""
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
    action, written = actions.registered()[request.action], request.arguments
    has_text_body = isinstance(body := written.get("body"), str) and not sole_expression(body)
    later = {*action.escapes, *(["body"] if has_text_body else [])}
    arguments = at.render({name: value for name, value in written.items() if name not in later})
    for name in action.escapes.keys() & written.keys():
        # A blank id would aim a request at a whole collection.
        arguments[name] = at.render(written[name], escape=action.escapes[name], no_blanks=True)
    if has_text_body and "body" not in arguments:
        arguments["body"] = at.render(body, escape=action.body_escape(arguments))
    # A value that is named many times costs nothing until it is written out.
    if size_exceeds(arguments, MAX_DATA_BYTES):
        raise Invalid("too_large", "Its filled-in arguments would pass the limit of 4 MB.")
    return actions.Request(request.action, arguments)


def _filled_if_possible(at: Position, request: Request) -> actions.Request:
    try:
        return _filled(at, request)
    except (Unknown, Invalid):
        return actions.Request(request.action, request.arguments)


def _key(at: Position, step: Call, progress: CallProgress) -> str:
    if step.key is None:
        return f"{at.lineage}, {step.id} (visit {at.cursor.path}{progress.visit})"
    # A blank id would give many items one key.
    return fit_key(at.render(step.key, escape=str, spell=_in_key, no_blanks=True))


def _in_key(value: Any) -> str:
    """19.90 and 19.9 make one key. It is spelt as a float is, like the keys in older rows."""
    if isinstance(value, float) and as_decimal(value) != as_decimal(float(value)):
        return f"{as_decimal(value).normalize(UNROUNDED):f}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
