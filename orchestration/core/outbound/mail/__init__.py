"""Sending mail: the message, the SMTP conversation, and the `email.send` action."""
