"""Reads the conditions and outputs of n8n's If and Switch nodes, and finds unwired ones."""

import re
from collections.abc import Mapping
from typing import Any

from workflows.foreign.comparisons import Condition, Test, compare, cover_everything, read_condition
from workflows.foreign.model import Flow, Step, Way, mapping, mappings, text, whole
from workflows.foreign.n8n import intent
from workflows.foreign.n8n.nodes import Node
from workflows.language.spelling import code

_SIGNS = {
    "==": "equal equals",
    "!=": "notEqual notEquals",
    "<": "smaller lt before lengthLt",
    "<=": "smallerEqual lte beforeOrEquals lengthLte",
    ">": "larger gt after lengthGt",
    ">=": "largerEqual gte afterOrEquals lengthGte",
    "empty": "isEmpty empty notExists",
    "!empty": "isNotEmpty notEmpty exists",
}
_OPERATORS = {name: sign for sign, names in _SIGNS.items() for name in names.split()}
_DEFAULT_OPERATIONS = {"number": "smaller", "dateTime": "after"}
_DEFAULT_VALUES = {"number": 0, "boolean": False}
_MOST_OUTPUTS = 200


def of_filter(written: Any) -> Condition:
    """If from version 2, and Switch from version 3."""
    tests = []
    for each in mappings(mapping(written).get("conditions")):
        operation = text(mapping(each.get("operator")).get("operation"))
        tests.append(_test(each.get("leftValue"), operation, each.get("rightValue")))
    return _condition(tests, mapping(written).get("combinator") != "or")


def of_old_if(parameters: dict[str, Any]) -> Condition:
    tests = [
        of_old_rule(each.get("value1"), each, data_type).tests[0]
        for data_type, listed in mapping(parameters.get("conditions")).items()
        for each in mappings(listed)
    ]
    return _condition(tests, parameters.get("combineOperation") != "any")


def of_old_rule(subject: Any, rule: dict[str, Any], data_type: str) -> Condition:
    operation = text(rule.get("operation")) or _DEFAULT_OPERATIONS.get(data_type, "equal")
    return Condition(
        (_test(subject, operation, rule.get("value2", _DEFAULT_VALUES.get(data_type))),)
    )


def _test(subject: Any, operation: str, value: Any) -> Test:
    if operation in ("true", "false"):
        return compare(text(subject), "==", operation)
    operator = _OPERATORS.get(operation) or re.sub(
        "^not(.)", lambda at: f"!{at[1].lower()}", operation
    )
    has_value = operator.lstrip("!") != "empty" and value is not None
    counted = (
        f"{compare(text(subject), '').subject}.length"
        if operation.startswith("length")
        else text(subject)
    )
    return compare(counted, operator, value if has_value else "")


def _condition(tests: list[Test], needs_all: bool) -> Condition:
    """One test of a flag often hides a whole comparison, as `{{ $runIndex < 3 }}` does."""
    if len(tests) == 1 and tests[0].operator == "==" and tests[0].value in ("true", "false"):
        inner = read_condition(tests[0].subject)
        return inner if tests[0].value == "true" else inner.negated()
    return Condition(tuple(tests), needs_all)


def outputs_of(node: Node) -> list[Way]:
    """Empty for a node that does not branch."""
    given = node.parameters
    if node.type == "if":
        is_old = "conditions" not in mapping(given.get("conditions"))
        condition = of_old_if(given) if is_old else of_filter(given["conditions"])
        return [
            Way(label="true", target=None, condition=condition),
            Way(label="false", target=None, is_default=True),
        ]
    if node.type != "switch":
        return []
    if given.get("mode") == "expression":
        count = whole(given.get("numberOutputs") or given.get("outputsAmount")) or 4
        return [Way(target=None) for _ in range(min(count, _MOST_OUTPUTS))]
    ways = [Way(target=None) for _ in range(4 if node.version == 1 else 0)]
    for rule, condition in _rules(node):
        way = Way(
            label=text(rule.get("outputKey")) or str(condition), target=None, condition=condition
        )
        if node.version > 1:
            ways.append(way)
        elif 0 <= (index := whole(rule.get("output")) or 0) < len(ways):
            ways[index] = way
    fallback = _fallback(node, len(ways))
    if fallback is not None and fallback < _MOST_OUTPUTS:
        ways += [Way(target=None) for _ in range(fallback + 1 - len(ways))]
        label = ", ".join(filter(None, (ways[fallback].label, "fallback")))
        ways[fallback] = Way(label=label, target=None, is_default=True)
    return ways


def _rules(node: Node) -> list[tuple[dict[str, object], Condition]]:
    given, rules = node.parameters, mapping(node.parameters.get("rules"))
    if node.version >= 3:
        return [(rule, of_filter(rule.get("conditions"))) for rule in mappings(rules.get("values"))]
    data_type = text(given.get("dataType")) or "number"
    return [
        (rule, of_old_rule(given.get("value1"), rule, data_type))
        for rule in mappings(rules.get("rules"))
    ]


def _fallback(node: Node, outputs: int) -> int | None:
    """-1 and "none" mean that there is none. 0 is an output like any other."""
    written = (node.options if node.version >= 3 else node.parameters).get("fallbackOutput")
    index = outputs if written == "extra" else whole(written)
    return index if index is not None and index >= 0 else None


def check(node: Node, step: Step, flow: Flow, others: Mapping[str, Node]) -> None:
    unwired = [way for way in step.ways if way.target is None and not way.on_failure]
    if node.type == "if" and unwired:
        _check_if(step, unwired, flow, others)
    elif node.type == "switch":
        _check_switch(node, step, unwired, flow, others)


def _check_if(step: Step, unwired: list[Way], flow: Flow, others: Mapping[str, Node]) -> None:
    side = unwired[0].label
    fix = (
        f"Wire the {side} output to whatever should happen, or to a Stop and Error node. "
        "If dropping them is meant, use a Filter node, or wire it to a No Operation node."
    )
    if len(unwired) > 1:
        step.fault("missing-else", "Neither output is wired, so every item stops here unseen.", fix)
        return
    condition = next(way.condition for way in step.ways if way.condition)
    dropped = condition if side == "true" else condition.negated()
    harm = intent.harm(step, flow, others) or (
        "These look like the failures." if intent.is_failure(dropped) else ""
    )
    message = f"The {side} output is not wired, so items stop unseen when {code(dropped)}. {harm}"
    step.fault(
        "missing-else",
        message.strip(),
        fix,
        "" if harm else intent.of_if(step, dropped, flow, others),
    )


def _check_switch(
    node: Node, step: Step, unwired: list[Way], flow: Flow, others: Mapping[str, Node]
) -> None:
    fallback = next((way for way in step.ways if way.is_default), None)
    fix = "Set Fallback Output to an output of its own, and wire that to a Stop and Error node."
    if node.parameters.get("mode") == "expression":
        fix = "Make the expression give an output's number for every item, and wire each output."
        excuse = "An expression picks the output, and one out of range is an error."
        step.fault("missing-else", "It has no fallback output.", fix, excuse)
    elif fallback is None or fallback.target is None:
        lack = "Its fallback output is not wired" if fallback else "It has no fallback output"
        harm = intent.harm(step, flow, others)
        message = f"{lack}, so items that match no rule stop unseen. {harm}".strip()
        is_covered = cover_everything(condition for _, condition in _rules(node))
        excuse = (
            "Its rules are complementary."
            if is_covered
            else ""
            if harm
            else intent.of_switch(node, step, flow, others)
        )
        step.fault("missing-else", message, fix, excuse)
    elif rules := [way.label for way in unwired if way.condition]:
        message = f"The output {code(rules[0])} is not wired, so its items stop unseen."
        fix = "Wire it, if only to a No Operation node."
        step.fault(
            "missing-else", message, fix, "A rule was written for them, so that may be meant."
        )
