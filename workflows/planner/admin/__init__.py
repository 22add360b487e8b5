"""The console's pages for the planner. Importing a module registers its pages."""

from workflows.planner.admin import plans, tools

__all__ = ["plans", "tools"]
