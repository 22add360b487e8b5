"""The tools that a plan can call."""
