"""Starts runs on a schedule, or from a signed webhook."""
