"""The builder's pages. Importing a module registers them."""

from workflows.builder.admin import routes

__all__ = ["routes"]
