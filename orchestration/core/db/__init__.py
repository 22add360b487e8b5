"""Model fields and migration operations that know nothing of the product."""
