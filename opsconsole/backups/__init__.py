"""Backs up the database and the keys, and restores them."""
