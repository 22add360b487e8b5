"""Brings in contacts and redirect records from JSON and CSV."""
