"""The parts of the console that belong to no one app."""
