"""Keeps the import path of the daily pruning task, which schedules have stored."""
