"""Calls to the outside world, and what is known about each."""
