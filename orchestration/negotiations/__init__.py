"""Talks with contacts about trading game items, by a decision tree."""
