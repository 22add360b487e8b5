"""Classifiers: each sees a message in its context, and gives a choice and a probability."""
