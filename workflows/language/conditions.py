"""Conditions such as `input.total > 100 and input.email is not empty`: true, false or unknown."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from workflows.language.expressions import checks, grammar, nodes
from workflows.language.expressions.values import Clock, Scope, Unknown
from workflows.language.paths import lookup


@dataclass(frozen=True)
class Evaluation:
    value: bool | None  # None is unknown
    seen: dict[str, Any]  # each path in the condition, with its value or MISSING
    reason: str = ""  # why it is unknown


@dataclass(frozen=True)
class Condition:
    text: str
    paths: tuple[str, ...]
    test: nodes.Node = field(repr=False, compare=False)

    def evaluate(self, data: Mapping[str, Any], clock: Clock | None = None) -> Evaluation:
        seen = {path: lookup(data, path) for path in self.paths}
        try:
            return Evaluation(self.test.truth(Scope(data, clock)), seen)
        except Unknown as unknown:
            # Absent data is what the `unknown` exit is for, so it needs no advice.
            return Evaluation(None, seen, unknown.problem if unknown.is_missing else str(unknown))


def parse_condition(text: str) -> Condition:
    text = text.strip()
    test = grammar.parse(text, "condition")
    if checks.shape_of(test).cannot_be("boolean"):
        problem = "The condition has a value that is compared with nothing."
        raise grammar.refusal("condition", problem, grammar.GENERAL_HINTS["condition"])
    return Condition(text, test.paths, test)
