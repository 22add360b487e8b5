"""What a Task state waits for, and whether it is safe to retry."""

import json
import re
from collections.abc import Collection
from typing import Any

from workflows.foreign import writes
from workflows.foreign.fields import items, mapping, mappings, text, whole
from workflows.foreign.model import Step, Write

GUARD_A_WRITE = (
    "Pass an idempotency token (such as `ClientToken` or `MessageDeduplicationId`) made from "
    "`$$.Execution.Id`, or retry only errors that mean that nothing happened, such as throttling."
)
_TIME_LIMITS = ("TimeoutSeconds", "TimeoutSecondsPath", "HeartbeatSeconds", "HeartbeatSecondsPath")
# After these, the call may have gone through all the same.
_UNSURE = {"States.ALL", "States.TaskFailed", "States.Timeout", "States.HeartbeatTimeout"}
_UNSURE |= {"Lambda.Unknown", "Sandbox.Timedout", "States.Http.Socket"}
_INTEGRATION = re.compile(r":states:::(?:aws-sdk:)?([\w-]+):(\w+)")
_ADDS_ANOTHER = re.compile(
    "send|publish|putEvents|putRecord|startExecution|startJobRun|submitJob|runTask|runInstances"
)
_TOKEN = re.compile(
    r'"(Client\w*Token|Idempotency\w*|MessageDeduplicationId|ConditionExpression)(\.\$)?"'
)


def may_have_applied(errors: Collection[str]) -> bool:
    return not _UNSURE.isdisjoint(errors)


def describe(step: Step, state: dict[str, Any]) -> None:
    resource = text(state.get("Resource"))
    step.summary = resource.partition(":::")[2] or resource.rpartition(":")[2]
    step.write = _write(
        step.name, resource, mapping(state.get("Parameters") or state.get("Arguments"))
    )
    if resource.endswith(".waitForTaskToken") or ":activity:" in resource:
        step.look = "approve"
        step.awaits = "an activity worker" if ":activity:" in resource else "a callback"
        if not any(key in state for key in _TIME_LIMITS):
            step.fault(
                "unbounded-wait",
                f"It waits for {step.awaits} with no timeout, so if none answers, "
                "the execution hangs for up to a year.",
                "Add `TimeoutSeconds` or `HeartbeatSeconds`, and a Catch for `States.Timeout`.",
            )
    if step.write and (errors := _retried(state)):
        message = f"It retries on `{errors[0]}`, {step.write.risk}."
        step.fault("unsafe-retry", message, GUARD_A_WRITE, step.write.doubt)


def _retried(state: dict[str, Any]) -> list[str]:
    retriers = (
        each for each in mappings(state.get("Retry")) if whole(each.get("MaxAttempts")) != 0
    )
    return [
        error
        for each in retriers
        for error in map(text, items(each.get("ErrorEquals")))
        if error in _UNSURE
    ]


def _write(name: str, resource: str, given: dict[str, Any]) -> Write | None:
    found, settings = _INTEGRATION.search(resource), json.dumps(given)
    service, action = found.groups() if found else ("lambda", "invoke")
    if service == "lambda":
        return None if "idempoten" in settings.lower() else writes.by_name(name)
    if service in ("http", "apigateway"):
        about = f"{name} {text(given.get('ApiEndpoint'))} {text(given.get('Path'))}"
        return writes.by_request(text(given.get("Method")), about, settings)
    is_named = action == "startExecution" and ("Name" in given or "Name.$" in given)
    adds_up = action == "updateItem" and re.search(
        r"\bADD\b|[+]|list_append", text(given.get("UpdateExpression"))
    )
    is_write = (_ADDS_ANOTHER.match(action) and not action.startswith("sendTask")) or adds_up
    if not is_write or is_named or _TOKEN.search(settings):
        return None
    is_keyed = re.search(r"Execution\.(Id|Name)", re.sub('"AWS_STEP_FUNC[^,}]*', "", settings))
    doubt = "It passes the execution's id, by which a repeat may be told." if is_keyed else ""
    return Write(f"`{service}:{action}`", doubt)
