"""Incidents and alerts: everything that needs a person."""
