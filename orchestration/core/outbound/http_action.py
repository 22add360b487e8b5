"""The `http` action."""

from functools import partial
from urllib.parse import quote

from orchestration.core.actions import Action, Invocation
from orchestration.core.outbound import client
from orchestration.core.outbound.http_arguments import HttpArguments, is_write
from orchestration.core.outbound.outcomes import Outcome


def _perform(call: Invocation) -> Outcome:
    return client.send(
        call.connection, call.arguments, deadline=call.deadline, key=call.idempotency_key
    )


HTTP = Action(
    name="http",
    description="Sends a request through a saved connection.",
    arguments=HttpArguments,
    perform=_perform,
    permission="core.use_connection",
    writes=is_write,
    literal=frozenset({"connection", "method", "read", "soft_errors"}),
    escapes={"path": partial(quote, safe="")},
    is_tool=False,  # staff say which requests a plan may make, as HTTP tools
)
