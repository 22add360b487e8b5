"""Tells whether the database is at the migrations that this code has."""

from collections.abc import Collection
from functools import cache

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from orchestration.core.util.words import name_some

Key = tuple[str, str]  # an app, and the name of one of its migrations

LEDGER = "django_migrations"


@cache
def _code() -> tuple[set[Key], set[Key]]:
    """Needed and known migrations. Read once, as an upgrade changes the files under a process."""
    needed = MigrationLoader(None).graph.nodes
    squashed = {key for migration in needed.values() if migration for key in migration.replaces}
    return set(needed), {*needed, *squashed}


def read_code() -> None:
    _code()


def applied() -> set[Key]:
    return set(MigrationRecorder(connection).applied_migrations())


def unknown(migrations: Collection[Key]) -> str:
    return _named(set(migrations) - _code()[1])


def mismatch() -> str:
    """What differs and how to mend it, or nothing."""
    in_database = applied()
    if newer := unknown(in_database):
        return (
            f"The database has migrations that this code does not know ({newer}). "
            "Upgrade the code or set OPSCONSOLE_APPS as elsewhere, and restart."
        )
    if not in_database:
        return "The database is not set up: it has no migrations. Run the migrate command."
    if missing := _named(_code()[0] - in_database):
        return f"The database lacks migrations of this code ({missing}). Run the migrate command."
    return ""


def _named(migrations: Collection[Key]) -> str:
    return name_some([".".join(key) for key in sorted(migrations)], 3)
