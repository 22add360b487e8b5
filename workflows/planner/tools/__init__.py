"""What a plan can call."""
