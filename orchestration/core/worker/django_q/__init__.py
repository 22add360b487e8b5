"""Everything that adapts the worker to django-q2."""
