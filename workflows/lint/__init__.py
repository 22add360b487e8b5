"""Checks workflow files on disk, in our format or another tool's."""
