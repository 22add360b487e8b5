"""Reads an AWS Step Functions state machine for the checker."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from workflows.foreign import heuristics
from workflows.foreign.comparisons import Condition, Test, compare, cover_everything, read_condition
from workflows.foreign.model import (
    Fault,
    Flow,
    Step,
    Tool,
    Way,
    Write,
    items,
    mapping,
    mappings,
    text,
    whole,
)
from workflows.language.document import Document
from workflows.language.paths import Location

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
STEP_FUNCTIONS = Tool(
    name="Step Functions",
    notes="the state's Comment",
    bound_a_loop="Count the laps (`States.MathAdd`, or `Assign`) and add a Choice rule "
    "that leads to a Fail state at a limit, or give the state machine `TimeoutSeconds`.",
    guard_a_write=GUARD_A_WRITE,
    reach_an_end="Add a Choice that leads to a Succeed or Fail state, or set `End: true`.",
)
_LOOKS = {"Choice": "if", "Wait": "wait", "Succeed": "end", "Fail": "end"}
_LOOKS |= dict.fromkeys(("Task", "Pass", "Parallel", "Map"), "call")
_SIGNS = {"Equals": "==", "LessThan": "<", "LessThanEquals": "<="}
_SIGNS |= {"GreaterThan": ">", "GreaterThanEquals": ">=", "Matches": "matches"}
_COMPARISON = re.compile(rf"(?:String|Numeric|Boolean|Timestamp)({'|'.join(_SIGNS)})(?:Path)?")
_BODY_KEYS = {"Parallel": "Branches", "Map": "ItemProcessor"}
_SHAPING = ("Parameters", "Assign", "Output", "ResultSelector", "Arguments")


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
        return None if "idempoten" in settings.lower() else heuristics.by_name(name)
    if service in ("http", "apigateway"):
        about = f"{name} {text(given.get('ApiEndpoint'))} {text(given.get('Path'))}"
        return heuristics.by_request(text(given.get("Method")), about, settings)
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


def is_machine(value: dict[str, Any]) -> bool:
    states = mapping(value.get("States")).values()
    return "StartAt" in value or any("Type" in mapping(state) for state in states)


def read(
    value: dict[str, Any], at: Location, document: Document, title: str = "the state machine"
) -> Flow:
    flow = Flow(title=title, line=document.line_of(at), is_timed="TimeoutSeconds" in value)
    for name, state in mapping(value.get("States")).items():
        flow.steps[name] = _step(name, mapping(state), (*at, "States", name), document)
    start = _name(value, "StartAt", at, document)
    if start in flow.steps:
        flow.starts = [start]
        _note_unreachable(flow)
    else:
        message = f"`StartAt` names no state of {title}."
        flow.faults.append(
            Fault("unknown-step", message, "Set `StartAt` to the first state's name.")
        )
    return flow


def _name(holder: dict[str, Any], key: str, at: Location, document: Document) -> str | None:
    """As it is spelt: a state may be called `True` or `1.10`."""
    return document.spellings.get((*at, key), text(holder.get(key))) or None


def _step(name: str, state: dict[str, Any], at: Location, document: Document) -> Step:
    kind = text(state.get("Type"))
    step = Step(
        name=name,
        title=name,
        kind=kind or "state",
        line=document.line_of(at),
        look=_LOOKS.get(kind, "call"),
        notes=text(state.get("Comment")),
        outcome={"Succeed": "succeeded", "Fail": "failed"}.get(kind),
        ends=kind in ("Succeed", "Fail") or text(state.get("End")).lower() == "true",
        ways=list(_ways(state, at, document)),
        bodies=list(_bodies(name, state, at, document)),
        counts=heuristics.counters_in([state.get(key) for key in (*_SHAPING, "Choices", "Catch")]),
    )
    if document.is_lost(at):
        step.is_unclear = True
        excuse = "So it is not checked."
        step.fault(
            "invalid", "It is written with a YAML alias or tag.", "Write it out in full.", excuse
        )
    elif kind not in _LOOKS:
        step.is_unclear = True
        step.fault(
            "invalid", "Its `Type` is missing or unknown.", f"Use one of {', '.join(_LOOKS)}."
        )
    elif kind == "Choice":
        _check_choice(step)
    elif not step.ends and not any(not way.on_failure for way in step.ways):
        step.is_unclear = True
        step.fault("dead-end", "It has neither `Next` nor `End`.", "Add `Next`, or `End: true`.")
    if kind in _BODY_KEYS and not (step.bodies or document.is_lost(at)):
        step.fault(
            "invalid",
            f"It has no `{_BODY_KEYS[kind]}`, so it has nothing to run.",
            f"Add `{_BODY_KEYS[kind]}`.",
        )
    if kind == "Task":
        describe(step, state)
    return step


def _ways(state: dict[str, Any], at: Location, document: Document) -> Iterator[Way]:
    for index, rule in enumerate(items(state.get("Choices"))):
        condition = _condition(mapping(rule))
        target = _name(mapping(rule), "Next", (*at, "Choices", index), document)
        yield Way(label=str(condition), target=target, condition=condition)
    if target := _name(state, "Default", at, document):
        yield Way(label="default", target=target, is_default=True)
    if target := _name(state, "Next", at, document):
        yield Way(target=target)
    for index, catcher in enumerate(items(state.get("Catch"))):
        errors = [text(each) for each in items(mapping(catcher).get("ErrorEquals"))]
        target = _name(mapping(catcher), "Next", (*at, "Catch", index), document)
        yield Way(
            label=f"catch {', '.join(errors)}",
            target=target,
            on_failure=may_have_applied(errors),
        )


def _condition(rule: dict[str, Any]) -> Condition:
    if "Condition" in rule:
        return read_condition(text(rule["Condition"]))
    if "Not" in rule:
        return _condition(mapping(rule["Not"])).negated()
    for key in ("And", "Or"):
        if key in rule:
            inner = [_condition(each) for each in mappings(rule[key])]
            tests = (
                each.tests[0] if len(each.tests) == 1 else Test(f"({each})", "==", "true")
                for each in inner
            )
            return Condition(tuple(tests), needs_all=key == "And")
    subject = text(rule.get("Variable"))
    for key, value in rule.items():
        if found := _COMPARISON.fullmatch(key):
            return Condition((compare(subject, _SIGNS[found[1]], value),))
        if key.startswith("Is"):
            return Condition((compare(subject, ("!" if value is False else "") + key),))
    return Condition(())


def _bodies(name: str, state: dict[str, Any], at: Location, document: Document) -> Iterator[Flow]:
    for index, branch in enumerate(items(state.get("Branches"))):
        yield read(
            mapping(branch), (*at, "Branches", index), document, f"branch {index + 1} of {name}"
        )
    for key in ("ItemProcessor", "Iterator"):
        if key in state:
            yield read(mapping(state[key]), (*at, key), document, f"each item of {name}")


def _check_choice(step: Step) -> None:
    if any(way.target is None for way in step.ways):
        step.fault("dead-end", "One of its rules has no `Next`.", "Give each rule a `Next`.")
    if not any(way.is_default for way in step.ways):
        is_covered = cover_everything(way.condition for way in step.ways)
        step.ways.append(Way(label="no match", target=None, is_default=True))
        step.fault(
            "missing-else",
            "It has no `Default`, so when no rule matches, the execution fails with "
            "`States.NoChoiceMatched`, which no Catch on this state can handle.",
            "Add a `Default` that handles other values, or leads to a Fail state with a `Cause`.",
            "Its rules are complementary." if is_covered else "",
        )


def _note_unreachable(flow: Flow) -> None:
    if any(flow.graph.has_loose_end(name) for name in flow.reached):
        return
    for name in flow.steps.keys() - flow.reached:
        fix = "Lead another state to it, or remove it."
        flow.steps[name].fault(
            "unreachable", "No path from `StartAt` leads here.", fix, "So it never runs."
        )
