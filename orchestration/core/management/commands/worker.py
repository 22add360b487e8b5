from argparse import ArgumentParser

from django.conf import settings

from orchestration.core.errors import Refused
from orchestration.core.management import base, processes


class Command(base.Command):
    help = "Runs a django-q2 cluster, and restarts it if it exits or hangs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--lane", choices=settings.OPSCONSOLE_LANES, help="Serve only this lane."
        )

    def run(self, options: base.Options) -> None:
        if base.unapplied_migrations():
            raise Refused("not_migrated", "The database is not set up. Run the migrate command.")
        lane = options["lane"]
        cluster = processes.supervised_cluster(**({"Q_CLUSTER_NAME": lane} if lane else {}))
        try:
            self.tell(f"Serving {f'the {lane} lane' if lane else 'all lanes'}. Ctrl-C stops.")
            processes.until_stopped(cluster.check)
            self.tell("Stopping, once calls in flight have ended.")
        finally:
            cluster.stop()
