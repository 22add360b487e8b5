"""The console's pages for negotiations. Importing a module registers its pages."""

from orchestration.negotiations.admin import accounts, negotiations, playbooks

__all__ = ["accounts", "negotiations", "playbooks"]
