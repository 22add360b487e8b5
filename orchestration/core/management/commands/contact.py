"""The `contact` command: erases a person's data."""

from argparse import ArgumentParser
from collections.abc import Iterator
from dataclasses import asdict

from orchestration.core.errors import Refused
from orchestration.core.management import base
from orchestration.core.management.base import Options, actor_of
from orchestration.core.privacy import erasure
from orchestration.core.util.words import name_some

MOST_SHOWN = 20


class Command(base.Command):
    help = "Erases a contact or a visitor."

    def add_arguments(self, parser: ArgumentParser) -> None:
        erase = base.Subcommands(parser).add("erase", self.erase, acts=True)
        erase.allow_abbrev = False
        erase.add_argument("contact", nargs="?", default="", help="A Steam ID.")
        for flag, value, says in (
            ("--visitor", "ID", "The id of a conversation of theirs."),
            ("--detail", "TEXT", "Something that is theirs alone, such as an email address."),
        ):
            erase.add_argument(flag, action="append", default=[], metavar=value, help=says)
        erase.add_argument("--confirm", action="store_true", help="Erase. It cannot be undone.")

    def erase(self, options: Options) -> None:
        """Shows what is held about a person. With --confirm, ends their work and removes it."""
        report = erasure.erase_person(
            contact=options["contact"],
            visitors=options["visitor"],
            also=options["detail"],
            confirm=options["confirm"],
            actor=actor_of(options),
        )
        self.report(options, asdict(report), _lines(report))
        if report.waiting:
            raise Refused("waiting", "Not all is erased yet. Repeat this once the rest can go.")


def _lines(report: erasure.Report) -> Iterator[str]:
    mentions = [f"Mentions in {name}: {count:,}" for name, count in report.mentions.items()]
    kept = [
        f"{name.capitalize()}: {', '.join(map(str, ids[:MOST_SHOWN]))}"
        + (f" and {len(ids) - MOST_SHOWN:,} more" if len(ids) > MOST_SHOWN else "")
        for name, ids in report.kept.items()
    ]
    similar = [name_some(report.lookalikes, MOST_SHOWN)] if report.lookalikes else []
    for heading, lines in (
        ("Erased:" if report.erased else "This would erase:", report.work + mentions),
        ("Has to wait:", report.waiting),
        ("These records name them, and erasure does not edit them:", kept),
        ("These are only similar. Add any that is theirs as a --detail:", similar),
    ):
        yield from [heading, *(f"  {line}" for line in lines)] if lines else []
    if not (report.work or mentions or report.waiting):
        yield "There is nothing to erase."
    elif not report.erased:
        yield "Nothing was changed. Add --confirm to erase it, which cannot be undone."
