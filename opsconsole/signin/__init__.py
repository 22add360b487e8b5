"""Signing in: passwords, a second factor, single sign-on, and resetting a password by mail."""
