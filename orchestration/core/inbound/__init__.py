"""Events and signed webhooks that other systems send to us."""
