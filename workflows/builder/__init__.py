"""Builds workflows from forms. The file stays the one source: each form rewrites part of it."""
