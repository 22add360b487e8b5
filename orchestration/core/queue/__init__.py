"""The job queue, served by django-q2 clusters."""
