"""Routes each chat message to the workflow that it belongs to."""
