"""Tells what an n8n node does, as far as its type and parameters show."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from workflows.foreign import heuristics
from workflows.foreign.model import Flow, Step, Way, Write, mapping, text, whole
from workflows.language.templates import walk

GUARD_A_WRITE = (
    "Send an `Idempotency-Key` header or use an upsert, if the service has either. "
    "Otherwise do not retry: wire the error output to a node that tells a person."
)
_TRIGGERS = {"webhook", "cron", "interval", "start", "emailReadImap"}
# An export leaves out an operation that is the node's default. For these, that sends a message.
MESSENGERS = {"telegram", "slack", "gmail", "emailSend", "discord", "twilio", "whatsApp"}
MESSENGERS |= {"mattermost", "mailgun", "microsoftTeams", "pushover", "microsoftOutlook"}
_CODE = {"code", "function", "functionItem"}


@dataclass(frozen=True)
class Node:
    written: dict[str, Any]

    @cached_property
    def name(self) -> str:
        return text(self.written.get("name"))

    @cached_property
    def type(self) -> str:
        """A built-in type loses its package's name."""
        return text(self.written.get("type")).removeprefix("n8n-nodes-base.")

    @cached_property
    def version(self) -> int:
        return whole(self.written.get("typeVersion")) or 1

    @cached_property
    def parameters(self) -> dict[str, Any]:
        return mapping(self.written.get("parameters"))

    @cached_property
    def options(self) -> dict[str, Any]:
        return mapping(self.parameters.get("options"))

    @cached_property
    def operation(self) -> str:
        return text(self.parameters.get("operation"))

    @property
    def is_trigger(self) -> bool:
        return self.type in _TRIGGERS or self.type.lower().endswith("trigger")

    @property
    def is_app_trigger(self) -> bool:
        """It fires for whatever happens in another product, and nobody waits for an answer."""
        own = (
            "manual",
            "schedule",
            "form",
            "chat",
            "executeWorkflow",
            "error",
            "telegram",
            "whatsApp",
        )
        return self.type.endswith("Trigger") and not self.type.rpartition(".")[2].startswith(own)

    @cached_property
    def settings(self) -> str:
        return json.dumps(self.parameters, ensure_ascii=False)

    @property
    def sets_values(self) -> bool:
        return (
            self.type in (*_CODE, "set", "formTrigger", "form") or self.operation == "sendAndWait"
        )

    @property
    def is_review(self) -> bool:
        """A service that asks a person, and keeps its time limits to itself."""
        return "human" in self.type.lower() and not self.is_trigger

    @property
    def asks_a_model(self) -> bool:
        """So its output can be anything."""
        return "langchain" in self.type or self.type == "openAi"

    @property
    def gives_a_list(self) -> bool:
        return (
            self.operation in ("getAll", "list", "search")
            or self.parameters.get("returnAll") is True
        )

    @property
    def has_error_output(self) -> bool:
        return self.written.get("onError") == "continueErrorOutput"


def look_of(node: Node) -> str:
    if awaited_by(node):
        return "approve"
    looks = {"if": "if", "switch": "if", "filter": "if", "wait": "wait", "stopAndError": "end"}
    return looks.get(node.type, "call")


def outputs_of(node: Node) -> list[Way]:
    if node.type != "splitInBatches":
        return [Way(target=None)]
    # With Reset always on, it starts afresh each time round.
    loop = Way(label="loop", target=None, runs_out=node.options.get("reset") is not True)
    return [Way(label="done", target=None), loop] if node.version >= 3 else [loop]


def counters_of(node: Node) -> dict[str, int]:
    if node.type in _CODE:
        return heuristics.counters_in(" ; ".join(map(text, node.parameters.values())))
    counts: dict[str, int] = {}
    for _, each in walk(node.parameters, ()) if node.type == "set" else ():
        if isinstance(each, dict) and "name" in each:
            counts |= heuristics.counters_in(
                text(each.get("value", each.get("numberValue"))), text(each["name"])
            )
    return counts | (heuristics.counters_in(text(node.parameters.get("jsonOutput"))))


def awaited_by(node: Node) -> str:
    resume = node.parameters.get("resume") if node.type == "wait" else None
    is_form_page = node.type == "form" and node.operation != "completion"
    if node.operation == "sendAndWait" or resume == "form" or is_form_page or node.is_review:
        return "a person"
    return "a webhook call" if resume == "webhook" else ""


def write_of(node: Node) -> Write | None:
    given = node.parameters
    if node.type == "httpRequest":
        method = text(given.get("method") or given.get("requestMethod"))
        return heuristics.by_request(method, f"{node.name} {text(given.get('url'))}", node.settings)
    if node.asks_a_model or node.operation == "sendChatAction":
        return None
    if (
        node.type in MESSENGERS
        and not node.operation
        and given.get("resource") in (None, "message")
    ):
        return Write("the sending")
    is_repeatable = "Or" in node.operation or node.operation.startswith(
        "addLabel"
    )  # appendOrUpdate
    is_write = heuristics.sounds_like_a_write(node.operation) and not is_repeatable
    return Write(f"its `{node.operation}`") if is_write else None


def check(node: Node, step: Step, flow: Flow) -> None:
    if step.write and node.written.get("retryOnFail") is True:
        message = f"Retry On Fail is on, {step.write.risk}."
        step.fault("unsafe-retry", message, GUARD_A_WRITE, step.write.doubt)
    if (
        step.awaits
        and not node.is_review
        and not (node.parameters.get("limitWaitTime") or node.options.get("limitWaitTime"))
    ):
        step.fault(
            "unbounded-wait",
            f"It waits for {step.awaits} with no time limit, and nobody is told if none comes.",
            "Turn on Limit Wait Time, and follow it with an If that tests for an answer.",
            "A visitor who leaves a form has given up." if node.type == "form" else "",
        )
    if any(way.on_failure and way.target is None for way in step.ways):
        step.fault(
            "dead-end",
            "Its error output is not wired, so a failure is dropped, and the run succeeds.",
            "Wire it to a node that tells a person, or set On Error to Stop Workflow.",
        )
    if node.type == "splitInBatches":
        _check_batches(node, step, flow)


def _check_batches(node: Node, step: Step, flow: Flow) -> None:
    body = [way.target for way in step.ways if way.label == "loop" and way.target]
    if body and not flow.loop_of(step.name).intersection(body):
        is_large = (whole(node.parameters.get("batchSize")) or 1) > 10
        step.fault(
            "dead-end",
            "Nothing leads back to it, so every item after the first batch is dropped.",
            "Wire the last node of the loop back to this node's input.",
            "One batch may be all that is wanted." if is_large else "",
        )
