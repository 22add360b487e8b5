"""Drives the engine's own machine on a virtual clock, with scripted answers."""
