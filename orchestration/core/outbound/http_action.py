"""The `http` action."""

import html
import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from urllib.parse import quote

from orchestration.core.actions import Action, Invocation
from orchestration.core.outbound import client
from orchestration.core.outbound.http_arguments import (
    HttpArguments,
    is_json_lines,
    is_write,
    media_type_of,
)
from orchestration.core.outbound.outcomes import Outcome


def _perform(call: Invocation) -> Outcome:
    return client.send(
        call.connection, call.arguments, deadline=call.deadline, key=call.idempotency_key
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
    is_tool=False,  # staff say which requests a plan may make, as HTTP tools
)
