"""What we may say to a contact, and what their words mean. Nothing here uses the database."""
