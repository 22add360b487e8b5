import signal
import sys
from argparse import ArgumentParser
from pathlib import Path

from opsconsole.backups import taking
from orchestration.core.errors import Refused
from orchestration.core.management import base
from orchestration.core.words import name_some


class Command(base.Command):
    help = "Writes the database and the keys to one file, while the system runs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--replace", action="store_true", help="Overwrite an earlier backup.")
        base.add_by(parser)
        base.add_json(parser)

    def run(self, options: base.Options) -> None:
        path, actor = options["file"], base.actor_of(options)
        # Left to itself, SIGTERM would leave the draft behind.
        usual = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
        try:
            taken = taking.take_backup(path=path, replace=options["replace"], actor=actor)
        finally:
            signal.signal(signal.SIGTERM, usual)
        lines = [
            f"Wrote {path}: {taken.manifest}.",
            "It holds the keys to every saved secret, so keep it as you would a password.",
        ]
        self.report(options, {"file": str(path), **taken.manifest.summary}, lines)
        if taken.unreadable:
            raise Refused(
                "wrong_key",
                f"The backup's keys do not open {name_some(taken.unreadable, 5)}. "
                "Run it with the same keys.json or variables as the workers.",
            )
