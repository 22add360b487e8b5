"""Lets the trial see which process made each claim, where the database would not say."""

import os

from django.apps import AppConfig
from django.db.backends.signals import connection_created

_NOTE_CLAIMS = """
    CREATE TEMP TRIGGER chaos_note AFTER UPDATE OF fence ON core_job WHEN NEW.fence IS NOT NULL
    BEGIN
        INSERT OR IGNORE INTO chaos_claim
        VALUES (NEW.fence, 'worker {}', (julianday('now') - 2440587.5) * 86400);
    END
"""


def name_the_process(connection, **signal):
    if connection.vendor == "postgresql":
        if connection.is_pooled:  # PgBouncer keeps this one setting for each client
            connection.connection.execute(f"SET application_name = 'worker {os.getpid()}'")
    elif "chaos_claim" in connection.introspection.table_names():
        connection.connection.execute(_NOTE_CLAIMS.format(os.getpid()))


class ChaosConfig(AppConfig):
    name = "tests.chaos.app"

    def ready(self):
        connection_created.connect(name_the_process)
