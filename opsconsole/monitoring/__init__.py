"""Health checks, metrics, logs, and the checks behind `doctor`."""
