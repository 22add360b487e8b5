"""The conditions of If and Switch nodes, in each of the forms that their versions have."""

import re
from typing import Any

from workflows.foreign.comparisons import Condition, Test, compare, read_condition
from workflows.foreign.fields import mapping, mappings, text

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
