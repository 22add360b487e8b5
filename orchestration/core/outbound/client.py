"""The HTTP client and the `http` action. It never raises: every request has an outcome."""

import html
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote

import httpx2

from orchestration.core.actions import Action, Invocation, as_json_document
from orchestration.core.errors import Refused
from orchestration.core.files import references
from orchestration.core.files.access import Files
from orchestration.core.models import Connection, ConnectionType
from orchestration.core.outbound import http_requests
from orchestration.core.outbound.credentials import Credentials, credentials_for
from orchestration.core.outbound.http import addresses, transport
from orchestration.core.outbound.http.answers import Answer
from orchestration.core.outbound.http.routes import Route
from orchestration.core.outbound.http_arguments import (
    FORM,
    HttpArguments,
    StepArguments,
    is_json_lines,
    is_write,
    media_type_of,
)
from orchestration.core.outbound.http_replies import ReplyReader
from orchestration.core.outbound.oauth import NoToken
from orchestration.core.outcomes import Outcome, of_refusal, refused_here, unanswered
from orchestration.core.util import exact_json

MOST_REDIRECTS = 5
PING_SECONDS = 10


def send(
    connection: Connection,
    arguments: HttpArguments,
    *,
    deadline: float,
    key: str = "",
    traceparent: str = "",
    files: Files | None = None,
    is_in_doubt: bool = False,
) -> Outcome:
    """Files are sent and saved only with `files`."""
    if connection.type != ConnectionType.HTTP:
        return refused_here(f"{connection} is {connection.type.label}, and takes no HTTP request.")
    writes = is_write({"method": arguments.method, "read": arguments.read})
    reader = ReplyReader(connection, arguments, files, writes, is_in_doubt)
    credentials = Credentials()
    with ExitStack() as opened:
        try:
            attachments = http_requests.Attachments(files, opened)
            request = http_requests.build(
                connection, arguments, attachments, key=key, traceparent=traceparent
            )
            credentials = credentials_for(connection, deadline)
            answer, url = _ask(reader, request, credentials, deadline)
            if answer.status == 401 and credentials.stale_token and _is_own(connection, url):
                credentials = credentials_for(connection, deadline, credentials.stale_token)
                answer, url = _ask(reader, request, credentials, deadline)
        except Refused as refusal:
            return of_refusal(refusal)
        except NoToken as failure:
            return failure.outcome
        except transport.NoAnswer as failure:
            return unanswered(credentials.redact(failure.detail), writes=writes and failure.sent)
        if answer.spilled:
            opened.enter_context(answer.spilled)
        return reader.outcome(answer, url, credentials)


def ping(url: str) -> str:
    """Requests an address that the operator set. Returns what went wrong, if anything."""
    request = transport.Request("GET", httpx2.URL(url), http_requests.DEFAULT_HEADERS)
    deadline = time.monotonic() + PING_SECONDS
    try:
        answer = transport.exchange(request, allow_private=True, deadline=deadline)
    except (transport.NoAnswer, Refused) as failure:
        return failure.detail
    return f"HTTP {answer.status}" if answer.status >= 300 else ""


def _is_own(connection: Connection, url: httpx2.URL) -> bool:
    """A request goes nowhere else, unless the connection lists other origins."""
    return not connection.also_origins or addresses.is_among(url, [connection.url])


def _ask(
    reader: ReplyReader, request: transport.Request, credentials: Credentials, deadline: float
) -> tuple[Answer, httpx2.URL]:
    """With the address that answered."""
    connection, route = reader.connection, Route.of(reader.connection)
    for _ in range(MOST_REDIRECTS + 1):
        is_own, url = _is_own(connection, request.url), request.url
        answer = transport.exchange(
            _signed(request, reader, credentials) if is_own else request,
            allow_private=connection.allow_private,
            deadline=deadline,
            most_bytes=connection.max_reply,
            route=route if is_own else route.for_another_origin(),
            file_limit=reader.file_limit,
        )
        target = None if reader.accepts(answer.status) else _redirect(connection, request, answer)
        if target is None:
            break
        request = replace(request, url=target)
    return answer, url


def _signed(
    request: transport.Request, reader: ReplyReader, credentials: Credentials
) -> transport.Request:
    """A step's own headers come before the connection's fixed ones."""
    if fixed := reader.connection.headers:
        taken = {"content-type", *map(str.lower, reader.arguments.headers)}
        request = request.with_headers({n: v for n, v in fixed.items() if n.lower() not in taken})
    if credentials.query:
        request = replace(request, url=addresses.with_parameter(request.url, *credentials.query))
    return request.with_headers(credentials.headers) if credentials.headers else request


def _redirect(
    connection: Connection, request: transport.Request, answer: Answer
) -> httpx2.URL | None:
    """Only a GET or HEAD follows a redirect, and only within the connection's origins."""
    moved = answer.status in (301, 302, 303, 307, 308) and "location" in answer.headers
    if not moved or request.method not in ("GET", "HEAD") or request.content:
        return None
    try:
        target = addresses.follow(request.url, answer.headers["location"])
    except Refused:
        return None
    return (
        target if addresses.is_among(target, [connection.url, *connection.also_origins]) else None
    )


def _perform(call: Invocation) -> Outcome:
    if getattr(call.arguments, "pages", None):
        return refused_here("Only a workflow can read `pages`, and it must write them out.")
    return send(
        call.connection,
        call.arguments,
        deadline=call.deadline,
        key=call.idempotency_key,
        traceparent=call.traceparent,
        files=Files.of(call) if call.subject else None,
        is_in_doubt=call.is_in_doubt,
    )


def _body_escape(arguments: Mapping[str, Any]) -> Callable[[str], str] | None:
    media_type = media_type_of(arguments)
    if is_json_lines(media_type):
        return exact_json.escape
    if media_type.endswith(("/html", "/xml", "+xml")):
        return html.escape
    if media_type == FORM:
        return partial(quote, safe="")
    return as_json_document if not media_type or "json" in media_type else None


def sample(arguments: Mapping[str, Any]) -> dict[str, Any]:
    body = references.sample() if arguments.get("save") is True else {}
    return {"status": 200, "headers": {}, "body": body}


def _summary(arguments: Mapping[str, Any]) -> str:
    method = str(arguments.get("method", "GET"))
    where = str(arguments.get("url") or arguments.get("path", "/"))
    if "url" in arguments:  # a link's query is often a credential
        where = where.partition("?")[0] or str(arguments.get("path", "/"))
    return f"{method if '{{' in method else method.upper()} {where}"


HTTP = Action(
    name="http",
    description="Sends a request through a saved connection.",
    arguments=StepArguments,
    perform=_perform,
    permission="core.use_connection",
    writes=is_write,
    literal=frozenset({"connection", "method", "read", "soft_errors", "accept", "save", "lists"}),
    escapes={"path": partial(quote, safe="")},
    body_escape=_body_escape,
    max_in_flight=None,
    is_bounded=True,
    is_tool=False,  # staff say which requests a plan may make, as HTTP tools
    connection_kind=ConnectionType.HTTP,
    sample=sample,
    summary=_summary,
)
