"""Holds the core app and the negotiations app."""
