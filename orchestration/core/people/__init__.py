"""Users, teams, API tokens and the audit log."""
