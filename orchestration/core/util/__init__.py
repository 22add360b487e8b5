"""Helpers for JSON, text, time and files that know nothing of the product."""
