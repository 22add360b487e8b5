"""The `http.value` action: a request, and one value picked from its answer."""

import re
from dataclasses import replace

from pydantic import Field, field_validator

from orchestration.core.actions import Invocation
from orchestration.core.outbound.client import HTTP
from orchestration.core.outbound.http_arguments import HttpArguments
from orchestration.core.outcomes import Outcome
from orchestration.core.util.values import size_exceeds
from workflows.language.paths import PATH
from workflows.planner.tools import fetching

# So that the results of a whole plan fit in a run's input.
LARGEST_KB = 40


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
    value = fetching.found_at(outcome.result, f"body.{path}".rstrip("."))
    fault = ""
    if value is None or value == "":
        fault = f"The answer has no {path or 'body'}"
    elif size_exceeds(value, LARGEST_KB * 1024):
        fault = f"The {path or 'body'} of the answer is larger than the limit of {LARGEST_KB} KB"
    # A write has happened, whatever its answer lacks.
    if fault and not call.idempotency_key:
        return fetching.no_data(fault)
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
