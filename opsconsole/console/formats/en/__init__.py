"""The formats for English, the console's only language."""
