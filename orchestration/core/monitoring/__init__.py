"""Background checks that work is moving and that workers are alive."""
