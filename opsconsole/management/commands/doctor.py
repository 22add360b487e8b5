"""The `doctor` command: checks an installation, and says how to mend what is wrong."""

import sys
from argparse import ArgumentParser
from dataclasses import asdict

from opsconsole.monitoring import diagnosis
from orchestration.core.management import base


class Command(base.Command):
    help = "Checks the database, workers, teams, alert routes and the promise itself."

    def add_arguments(self, parser: ArgumentParser) -> None:
        base.add_json(parser)

    def run(self, options: base.Options) -> None:
        results = list(diagnosis.examine())
        lines = [
            f"FIX  {result.check}: {problem}" if problem else f"ok   {result.check}"
            for result in results
            for problem in result.problems or [""]
        ]
        lines += [f"note {result.check}: {note}" for result in results for note in result.notes]
        data = [{"check": each.check, "ok": not each.problems} | asdict(each) for each in results]
        self.report(options, data, lines)
        if any(result.problems for result in results):
            sys.exit(1)
