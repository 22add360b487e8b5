"""The `prune` command: removes data that is past the retention period."""

from argparse import ArgumentParser

from django.conf import settings

from orchestration.core.management import base
from orchestration.core.privacy import retention


class Command(base.Command):
    help = "Removes the data of old, finished work. A worker also does this daily."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="Count, and change nothing.")
        base.add_by(parser)
        base.add_json(parser)

    def run(self, options: base.Options) -> None:
        actor, dry_run = base.actor_of(options), options["dry_run"]
        counts = retention.preview(actor=actor) if dry_run else retention.prune(actor=actor)[0]
        days = settings.OPSCONSOLE_RETENTION_DAYS
        lines = [f"  {name.replace('_', ' ')}: {n:,}" for name, n in counts.items() if n]
        if not days:
            heading = "OPSCONSOLE_RETENTION_DAYS is 0, so everything is kept."
        elif lines:
            heading = f"{'This would prune' if dry_run else 'Pruned'}, keeping {days} days:"
        else:
            heading = f"There is nothing to prune, keeping {days} days."
        shown = {"retention_days": days, "dry_run": dry_run, "pruned": counts}
        self.report(options, shown, [heading, *lines])
