"""Lets `python -m opsconsole` do what `manage.py` does."""

from opsconsole.cli import main

main()
