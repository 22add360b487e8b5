"""Bulk operations: one action on many runs, incidents or rows, carried out in the background."""
