"""Database helpers that know nothing of the product."""
