"""Keys, encryption of stored secrets, and keeping secrets out of logs."""
