"""The language of conditions, `{{ }}`, `for_each` and waits. It is exact, and it always ends."""
