"""Trade orders that a person must approve, and the executor that places each one once."""
