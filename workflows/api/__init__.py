"""The REST routes for workflows and runs."""
