"""Decides what a run does next, and carries it out."""
