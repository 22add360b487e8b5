"""The REST routes of accounts and negotiations."""
