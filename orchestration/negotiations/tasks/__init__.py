"""The kinds of sub-task that a negotiation waits for, and the job that runs them."""
