"""`workflow check`. It stands apart from Django, which takes longer to start than it to run."""

import json
from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from workflows.checker import files, output
from workflows.checker.sarif import as_sarif


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE|DIR")
    parser.add_argument("--format", choices=["text", "json", "sarif"], default="text")


def run(
    options: dict[str, Any], load_actions: Callable[[], None] = lambda: None
) -> tuple[str, int]:
    """What to print, and the exit code."""
    reports = files.check_files(options["files"], load_actions)
    if options["format"] == "sarif":
        return json.dumps(as_sarif(reports), indent=2), output.exit_code(reports)
    is_json = options["json"] or options["format"] == "json"
    text = json.dumps(output.as_json(reports), indent=2) if is_json else output.as_text(reports)
    return text, output.exit_code(reports)
