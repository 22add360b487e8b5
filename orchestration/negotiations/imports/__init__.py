"""Imports contacts from CSV and JSON files."""
