"""A state machine, and each branch and item processor in it, as a flow."""

import re
from collections.abc import Iterator
from typing import Any

from workflows.foreign import bounds
from workflows.foreign.asl import tasks
from workflows.foreign.comparisons import Condition, Test, compare, cover_everything, read_condition
from workflows.foreign.fields import items, mapping, mappings, text
from workflows.foreign.model import Fault, Flow, Step, Tool, Way
from workflows.language.document import Document
from workflows.language.paths import Location

STEP_FUNCTIONS = Tool(
    name="Step Functions",
    notes="the state's Comment",
    bound_a_loop="Count the laps (`States.MathAdd`, or `Assign`) and add a Choice rule "
    "that leads to a Fail state at a limit, or give the state machine `TimeoutSeconds`.",
    guard_a_write=tasks.GUARD_A_WRITE,
    reach_an_end="Add a Choice that leads to a Succeed or Fail state, or set `End: true`.",
)
_LOOKS = {"Choice": "if", "Wait": "wait", "Succeed": "end", "Fail": "end"}
_LOOKS |= dict.fromkeys(("Task", "Pass", "Parallel", "Map"), "call")
_SIGNS = {"Equals": "==", "LessThan": "<", "LessThanEquals": "<="}
_SIGNS |= {"GreaterThan": ">", "GreaterThanEquals": ">=", "Matches": "matches"}
_COMPARISON = re.compile(rf"(?:String|Numeric|Boolean|Timestamp)({'|'.join(_SIGNS)})(?:Path)?")
_BODY_KEYS = {"Parallel": "Branches", "Map": "ItemProcessor"}
_SHAPING = ("Parameters", "Assign", "Output", "ResultSelector", "Arguments")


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
        counts=bounds.counters_in([state.get(key) for key in (*_SHAPING, "Choices", "Catch")]),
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
        tasks.describe(step, state)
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
            on_failure=tasks.may_have_applied(errors),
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
            return Condition((compare(subject, "!" * (value is False) + key),))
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
            "Its rules are complementary." * is_covered,
        )


def _note_unreachable(flow: Flow) -> None:
    if any(flow.graph.has_loose_end(name) for name in flow.reached):
        return
    for name in flow.steps.keys() - flow.reached:
        fix = "Lead another state to it, or remove it."
        flow.steps[name].fault(
            "unreachable", "No path from `StartAt` leads here.", fix, "So it never runs."
        )
