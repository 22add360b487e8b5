from tests.conversations.conftest import visitor
from tests.planner.conftest import asker

__all__ = ["asker", "visitor"]
