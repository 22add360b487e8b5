"""The n-gram text classifier. `model` imports SciPy, so import it late."""
