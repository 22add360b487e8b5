"""The `http` action."""

import html
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from urllib.parse import quote

from orchestration.core.actions import Action, Invocation
from orchestration.core.outbound import client
from orchestration.core.outbound.http_arguments import HttpArguments, is_write
from orchestration.core.outbound.outcomes import Outcome


def _perform(call: Invocation) -> Outcome:
    return client.send(
        call.connection, call.arguments, deadline=call.deadline, key=call.idempotency_key
    )


def _body_escape(arguments: Mapping[str, Any]) -> Callable[[str], str] | None:
    """JSON needs none here, because the whole body is written out as JSON."""
    headers = arguments.get("headers")
    given = headers.items() if isinstance(headers, dict) else ()
    types = [str(value).lower() for name, value in given if name.lower() == "content-type"]
    media_type = types[-1].partition(";")[0].strip() if types else ""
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
