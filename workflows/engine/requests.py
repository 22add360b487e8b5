"""Fills a call step's data into its requests and its key."""

import json
from typing import Any

from orchestration.core import actions
from orchestration.core.errors import Invalid
from orchestration.core.util import exact_json
from orchestration.core.util.values import fit_key, size_exceeds
from workflows.engine.cursor import CallProgress
from workflows.engine.needs import Send
from workflows.engine.position import MAX_DATA_BYTES, Position
from workflows.language.definition import CHILD_RUN, Call, Request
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
    key, float_key = _keys(at, step, progress)
    return Send(filled, step.timeout, key, writes, float_key)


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


def _keys(at: Position, step: Call, progress: CallProgress) -> tuple[str, str | None]:
    """The write's key, and its spelling with floats if the ledger has yet to be asked for that."""
    if step.key is None:
        return f"{at.lineage}, {step.id} (visit {at.cursor.path}{progress.visit})", None
    # A blank id would give many items one key.
    key, float_key = (
        fit_key(at.render(step.key, escape=str, spell=spell, no_blanks=True))
        for spell in (exact_json.as_key, _with_floats)
    )
    if progress.uses_float_key is None and progress.sent_at is None:
        return key, None if float_key == key else float_key
    return key if progress.uses_float_key is False else float_key, None


def _with_floats(value: Any) -> str:
    """Older rows of the ledger spell a key's numbers this way: 20.0, or 3.127e-05."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
