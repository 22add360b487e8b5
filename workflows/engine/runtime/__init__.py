"""Loads runs from the database, makes their calls, and saves them."""
