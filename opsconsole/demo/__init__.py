"""Sample work, and the pretend partner that it really calls."""
