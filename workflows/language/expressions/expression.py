"""A parsed expression, ready to be evaluated on a run's data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from workflows.language.expressions import grammar
from workflows.language.expressions.nodes import Field, Node
from workflows.language.expressions.values import Clock, Scope


@dataclass(frozen=True)
class Expression:
    text: str
    root: Node = field(repr=False, compare=False)

    @property
    def paths(self) -> tuple[str, ...]:
        return self.root.paths

    @property
    def is_path(self) -> bool:
        return isinstance(self.root, Field)

    def evaluate(self, data: Mapping[str, Any], clock: Clock | None = None) -> Any:
        """Its value as JSON data. Raises Unknown if it has none."""
        return self.evaluate_in(Scope(data, clock))

    def evaluate_in(self, scope: Scope) -> Any:
        value = self.root.evaluate(scope)
        return value if isinstance(self.root, Field) else scope.as_json(value)


@lru_cache(maxsize=4096)
def parse_expression(text: str) -> Expression:
    """Raises Invalid, with `problem` and `fix`, if it cannot be read."""
    text = text.strip()
    return Expression(text, grammar.parse(text, "expression"))
