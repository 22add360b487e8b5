"""Background work that is independent of any one workflow."""
