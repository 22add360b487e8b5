"""Retention, erasure of a person, and exports."""
