"""The REST door: shared plumbing, and core's own routes."""
