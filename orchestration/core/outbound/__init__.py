"""Calls to outside services: the ledger of writes, the HTTP client, breakers and pauses."""
