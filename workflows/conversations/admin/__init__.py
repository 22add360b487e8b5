"""The console's pages for conversations. Importing a module registers its pages."""

from workflows.conversations.admin import conversations, routers

__all__ = ["conversations", "routers"]
