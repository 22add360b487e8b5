"""The `api` action. A workflow turns each call into the `http` request that it stands for."""

from dataclasses import replace

from orchestration.core.actions import Invocation
from orchestration.core.outbound.client import HTTP
from orchestration.core.outbound.openapi.arguments import ApiArguments
from orchestration.core.outcomes import Outcome, refused_here


def _unbound(call: Invocation) -> Outcome:
    return refused_here("Only a published workflow can call an operation, since it keeps a copy.")


API = replace(
    HTTP,
    name="api",
    description="Calls an operation from a connection's OpenAPI file.",
    arguments=ApiArguments,
    perform=_unbound,
    writes=lambda arguments: arguments.get("read") is not True,
    literal=frozenset({"connection", "operation", "read", "soft_errors", "accept", "save"}),
    escapes={},
    summary=lambda arguments: str(arguments.get("operation", "api")),
    gives_way=True,
)
