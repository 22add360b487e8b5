"""The `http.value` action, and the request that other tools make to an outside service."""

import re
from dataclasses import replace
from typing import Any

from pydantic import Field, field_validator

from orchestration.core.actions import Invocation
from orchestration.core.models import Connection
from orchestration.core.outbound import client
from orchestration.core.outbound.client import HTTP
from orchestration.core.outbound.http_arguments import HttpArguments
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.util.values import size_exceeds
from workflows.language.paths import MISSING, PATH, lookup

PERMISSION = "core.use_connection"
# So that the results of a whole plan fit in a run's input.
LARGEST_KB = 40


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


class Picking(HttpArguments):
    pick: str = Field(default="", description="A path in the body, such as items.0.price.")

    @field_validator("pick")
    @classmethod
    def _is_a_path(cls, path: str) -> str:
        if path and not (re.fullmatch(PATH, f"body.{path}") and len(path) <= 100):
            raise ValueError("must be a path such as items.0.price")
        return path


def _perform(call: Invocation) -> Outcome:
    if not (outcome := HTTP.perform(call)).ok:
        return outcome
    path = call.arguments.pick
    value = found_at(outcome.result, f"body.{path}".rstrip("."))
    fault = ""
    if value is None or value == "":
        fault = f"The answer has no {path or 'body'}"
    elif size_exceeds(value, LARGEST_KB * 1024):
        fault = f"The {path or 'body'} of the answer is larger than the limit of {LARGEST_KB} KB"
    # A write has happened, whatever its answer lacks.
    if fault and not call.idempotency_key:
        return no_data(fault)
    return replace(outcome, result={"value": None if fault else value})


HTTP_VALUE = replace(
    HTTP,
    name="http.value",
    description="Sends a request, and gives one `value` of the answer. A read fails without it.",
    arguments=Picking,
    perform=_perform,
    literal=HTTP.literal | {"pick"},
    waits_out_outages=False,
)
