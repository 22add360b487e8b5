"""A question becomes a plan, and the plan a workflow that the ordinary engine runs."""
