"""Mends runs that a faulty version left behind: moving, restarting, and acting on many at once."""
