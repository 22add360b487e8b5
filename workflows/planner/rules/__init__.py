"""Plans with no model. A word that the rules do not know is refused, and never passed over."""

from workflows.planner.rules.clauses import decompose

__all__ = ["decompose"]
