"""The state of a run that its steps read and change. It needs no database."""
