"""The console's pages for core. Importing a module registers its pages."""

from orchestration.core.admin import (
    connections,
    files,
    inbox,
    language_model,
    operations,
    pauses,
    records,
    settings,
    teams,
    users,
)

__all__ = [
    "connections",
    "files",
    "inbox",
    "language_model",
    "operations",
    "pauses",
    "records",
    "settings",
    "teams",
    "users",
]
