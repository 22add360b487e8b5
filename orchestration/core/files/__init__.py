"""Files in run data: storing them, who may open them, and reading and writing tables."""
