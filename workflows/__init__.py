"""Workflow files, their checker, and the engine that runs them."""
