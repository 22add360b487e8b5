"""Incidents: everything that needs a person."""
