"""A workflow's text: writing it, changing it in place, and joining two people's changes."""
