from workflows.planner.admin import plans, tools

__all__ = ["plans", "tools"]
