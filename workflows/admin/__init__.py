"""The console's pages for workflows and runs. Importing a module registers its pages."""

from workflows.admin import runs, variables, workflows

__all__ = ["runs", "variables", "workflows"]
