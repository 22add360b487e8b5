from tests.workflows.conversations.conftest import visitor
from tests.workflows.planner.conftest import asker

__all__ = ["asker", "visitor"]
