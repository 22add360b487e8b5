"""What the tools that read an outside service share."""

from typing import Any

from orchestration.core.actions import Invocation
from orchestration.core.models import Connection
from orchestration.core.outbound import client
from orchestration.core.outbound.http_arguments import HttpArguments
from orchestration.core.outcomes import Outcome, Verdict
from workflows.language.paths import MISSING, lookup

PERMISSION = "core.use_connection"


def get(connection: Connection, call: Invocation, path: str, **query: Any) -> Outcome:
    arguments = HttpArguments(connection=connection.name, path=path, query=query)
    return client.send(connection, arguments, deadline=call.deadline)


def found_at(data: Any, path: str, *kinds: type) -> Any:
    """None unless it is there, and of one of those kinds."""
    found = lookup({"data": data}, f"data.{path}")
    kind = float if isinstance(found, float) else type(found)  # so that true is no int
    return None if found is MISSING or (kinds and kind not in kinds) else found


def no_data(detail: str) -> Outcome:
    """The service works, so this is no strike against its breaker."""
    return Outcome(Verdict.PERSISTENT, detail)
