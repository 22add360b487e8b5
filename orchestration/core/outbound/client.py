"""The HTTP client and the `http` action. It never raises: every request has an outcome."""

import html
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote

import httpx2
from django.utils import timezone

from orchestration.core.actions import Action, Invocation
from orchestration.core.errors import Refused
from orchestration.core.models import Connection
from orchestration.core.outbound.classifier import classify
from orchestration.core.outbound.credentials import Credentials, NoToken, credentials_for
from orchestration.core.outbound.http import addresses, transport
from orchestration.core.outbound.http_arguments import (
    HttpArguments,
    is_json_lines,
    is_write,
    media_type_of,
    soft_error_rules,
)
from orchestration.core.outcomes import Outcome, Verdict, refused_here, unanswered
from orchestration.core.util import exact_json
from orchestration.core.util.values import MAX_MESSAGE_BYTES, make_storable
from orchestration.core.util.words import as_text, shorten

MOST_REDIRECTS = 5
PING_SECONDS = 10
TOO_LARGE = Outcome(Verdict.PERSISTENT, "The response is larger than the limit of 1 MB")
_DEFAULT_HEADERS = {
    "Accept": "application/json, */*;q=0.5",
    "User-Agent": "opsconsole",
    **transport.ACCEPT_ENCODING,
}
_JSON = "application/json"
_PRIVATE_HEADERS = {"set-cookie", "authorization"}


def send(
    connection: Connection,
    arguments: HttpArguments,
    *,
    deadline: float,
    key: str = "",
    traceparent: str = "",
) -> Outcome:
    writes = is_write({"method": arguments.method, "read": arguments.read})
    credentials = Credentials()
    try:
        request = _build(connection, arguments, key, traceparent)
        credentials = credentials_for(connection, deadline)
        answer = _ask(connection, request, credentials, deadline)
        if answer.status == 401 and credentials.may_be_stale:
            credentials = credentials_for(connection, deadline, fresh=True)
            answer = _ask(connection, request, credentials, deadline)
    except Refused as refusal:
        return refused_here(refusal.detail)
    except NoToken as failure:
        return failure.outcome
    except transport.NoAnswer as failure:
        return unanswered(credentials.redact(failure.detail), writes=writes and failure.sent)

    # Redacted before it is judged, because the verdict quotes the body.
    text = credentials.redact_body(answer.text)
    headers = {
        name: value for name, value in answer.headers.items() if name not in _PRIVATE_HEADERS
    }
    outcome = classify(
        status=answer.status,
        headers=headers,
        body=text,
        writes=writes,
        now=timezone.now(),
        rules=soft_error_rules(arguments.soft_errors, connection.soft_errors),
    )
    if (unread := _why_unread(answer)) and outcome.ok and not writes:
        return Outcome(Verdict.PERSISTENT, credentials.redact(unread))
    result, notes = make_storable(
        {"status": answer.status, "headers": headers, "body": _body(text)}
    )
    if unread:
        notes.append(f"{credentials.redact(unread)}, so its body was dropped.")
    detail, result = credentials.redact([outcome.detail, result])
    return replace(outcome, detail=detail, result=result, notes=tuple(notes))


def _why_unread(answer: transport.Answer) -> str:
    if answer.unknown_coding:
        coding = shorten(make_storable(answer.unknown_coding)[0], 40)
        return f"The response has the Content-Encoding {coding}, which cannot be read"
    return TOO_LARGE.detail if answer.too_large else ""


def ping(url: str) -> str:
    """Requests an address that the operator set. Returns what went wrong, if anything."""
    request = transport.Request("GET", httpx2.URL(url), _DEFAULT_HEADERS)
    deadline = time.monotonic() + PING_SECONDS
    try:
        answer = transport.exchange(request, allow_private=True, deadline=deadline)
    except (transport.NoAnswer, Refused) as failure:
        return failure.detail
    return f"HTTP {answer.status}" if answer.status >= 300 else ""


def _build(
    connection: Connection, arguments: HttpArguments, key: str, traceparent: str
) -> transport.Request:
    url = addresses.join(connection.url, arguments.path)
    given = {name: str(value).strip() for name, value in arguments.headers.items()}
    traced = {"traceparent": traceparent} if traceparent else {}
    headers, content = _DEFAULT_HEADERS | traced | given, b""
    if key:
        headers["Idempotency-Key"] = key
    if arguments.body is not None:
        types = [value for name, value in given.items() if name.lower() == "content-type"]
        content_type = types[-1] if types else headers.setdefault("Content-Type", _JSON)
        content = _content(arguments.body, content_type.lower())
    if len(content) > MAX_MESSAGE_BYTES:
        raise Refused("too_large", "The request is larger than the limit of 1 MB.")
    try:
        if arguments.query:
            url = url.copy_merge_params(_fields(arguments.query))
    except httpx2.InvalidURL as error:
        raise Refused("bad_query", f"The query cannot be sent: {error}") from error
    return transport.Request(arguments.method, url, headers, content)


def _content(body: Any, content_type: str) -> bytes:
    if isinstance(body, dict) and "x-www-form-urlencoded" in content_type:
        return str(_fields(body)).encode()
    if isinstance(body, str) and ("json" not in content_type or is_json_lines(content_type)):
        return body.encode()
    return exact_json.dumps(body).encode()


def _fields(values: dict[str, Any]) -> httpx2.QueryParams:
    """A list repeats its name, and whatever is not text is written as JSON."""
    return httpx2.QueryParams(
        [
            (name, as_text(item))
            for name, value in values.items()
            for item in (value if isinstance(value, list) else [value])
        ]
    )


def _ask(
    connection: Connection, request: transport.Request, credentials: Credentials, deadline: float
) -> transport.Answer:
    if credentials.headers:
        request = request.with_headers(credentials.headers)
    for _ in range(MOST_REDIRECTS + 1):
        answer = transport.exchange(
            request, allow_private=connection.allow_private, deadline=deadline
        )
        target = _redirect(request, answer)
        if target is None:
            break
        request = replace(request, url=target)
    return answer


def _redirect(request: transport.Request, answer: transport.Answer) -> httpx2.URL | None:
    """Only a GET or HEAD follows a redirect, and only within its origin."""
    moved = answer.status in (301, 302, 303, 307, 308) and "location" in answer.headers
    if not moved or request.method not in ("GET", "HEAD") or request.content:
        return None
    try:
        target = request.url.join(answer.headers["location"])
    except (httpx2.InvalidURL, ValueError):
        return None
    return target if addresses.same_origin(target, request.url) else None


def _body(text: str) -> Any:
    try:
        return exact_json.loads(text) if text.strip() else None
    except (ValueError, RecursionError):
        return text


def _perform(call: Invocation) -> Outcome:
    return send(
        call.connection,
        call.arguments,
        deadline=call.deadline,
        key=call.idempotency_key,
        traceparent=call.traceparent,
    )


def _body_escape(arguments: Mapping[str, Any]) -> Callable[[str], str] | None:
    """One JSON document needs none here, because the whole body is written out as JSON."""
    media_type = media_type_of(arguments)
    if is_json_lines(media_type):
        return lambda text: json.dumps(text, ensure_ascii=False)[1:-1]
    if media_type.endswith(("/html", "/xml", "+xml")):
        return html.escape
    return partial(quote, safe="") if media_type.endswith("x-www-form-urlencoded") else None


HTTP = Action(
    name="http",
    description="Sends a request through a saved connection.",
    arguments=HttpArguments,
    perform=_perform,
    permission="core.use_connection",
    writes=is_write,
    literal=frozenset({"connection", "method", "read", "soft_errors"}),
    escapes={"path": partial(quote, safe="")},
    body_escape=_body_escape,
    max_in_flight=None,
    is_bounded=True,
    is_tool=False,  # staff say which requests a plan may make, as HTTP tools
)
