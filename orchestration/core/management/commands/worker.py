"""The `worker` command: runs a supervised django-q2 cluster."""

from argparse import ArgumentParser

from django.conf import settings
from django.db import connection

from orchestration.core.management import base
from orchestration.core.monitoring import database_monitor


class Command(base.Command):
    help = "Runs a django-q2 cluster, and restarts it if it exits or hangs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--lane", choices=settings.OPSCONSOLE_LANES, help="Serve only this lane."
        )

    def run(self, options: base.Options) -> None:
        connection.ensure_connection()  # a wrong DATABASE_URL is a mistake, and not an outage
        connection.close()
        lane = options["lane"]
        cluster = base.supervised_cluster(**({"Q_CLUSTER_NAME": lane} if lane else {}))
        database_monitor.start()
        try:
            self.tell(f"Serving {f'the {lane} lane' if lane else 'all lanes'}. Ctrl-C stops.")
            base.until_stopped(cluster.check)
            self.tell("Stopping, once calls in flight have ended.")
        finally:
            cluster.stop()
