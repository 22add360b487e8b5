"""Restores a backup in one transaction, and leaves all outbound work paused."""

import json
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.management.sql import emit_post_migrate_signal
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from opsconsole.backups import archive, databases, review, stored_files
from opsconsole.backups.archive import Backup
from opsconsole.backups.later_writes import LaterWrites
from opsconsole.keys import store
from orchestration.core.actors import Actor
from orchestration.core.crypto import encryption, keys
from orchestration.core.crypto.keys import ENCRYPTION, SECRET
from orchestration.core.db import migration_status
from orchestration.core.errors import Invalid, Refused
from orchestration.core.models import AuditEntry, Effect, Heartbeat, Hold, Job
from orchestration.core.outbound import pauses
from orchestration.core.people import audit
from orchestration.core.queue import heartbeat
from orchestration.core.util import files
from orchestration.core.util.words import name_some
from orchestration.core.worker.django_q import signatures


@dataclass(frozen=True)
class Restored:
    migrated: int
    left_out: list[str]  # tables that no migration makes
    former_keys: Path | None  # if keys.json was changed
    kept_keys: bool  # because the backup was taken with the wrong ones
    unreadable: list[str]
    checklist: Path
    to_check: dict[str, int]
    has_carried: bool  # the replaced database's later writes, and all of them


def require_known_schema(backup: Backup) -> None:
    if unknown := migration_status.unknown(backup.manifest.migrations):
        raise Invalid(
            "newer_backup",
            f"{backup.path} has migrations that this code does not know ({unknown}). "
            "Upgrade opsconsole, or set OPSCONSOLE_APPS as it was.",
        )


def restore(backup: Backup, *, replace: bool = False, by: str | None = None) -> Restored:
    """`by` names a user of the restored installation, so it cannot be an Actor yet."""
    require_known_schema(backup)
    if (backup.manifest.database, connection.vendor) == ("postgresql", "sqlite"):
        raise Refused(
            "needs_postgresql", f"{backup.path} is a backup of PostgreSQL. Set DATABASE_URL."
        )
    stamp = f"{timezone.now():%Y%m%d-%H%M%S-%f}"[:-3]
    checklist = store.path().with_name(f"before-resuming-{stamp}.txt")
    # SQLite can change a table inside a transaction only if these were off before it began.
    with ExitStack() as on_failure, connection.constraint_checks_disabled():
        with transaction.atomic(), LaterWrites(backup.manifest.taken_at) as later_writes:
            _refuse_while_working()
            if not replace:
                _refuse_to_overwrite()
            later_writes.note()
            files_before = stored_files.known_ids()
            left_out = _load(backup)
            backup.put_files_back()
            migrated = _bring_up_to_date(backup)
            has_carried = later_writes.carry_over() > 0 and later_writes.is_whole
            kept_keys, unreadable = _fit_to_keys(backup)
            _hold(backup, Actor.at_shell(by))
            on_failure.callback(checklist.unlink, missing_ok=True)
            with files.writing(checklist) as file:
                to_check = review.write(file, backup.manifest, later_writes.listed(), has_carried)
            # Before the commit, so that the restored secrets are never without their keys.
            former_keys = None if kept_keys else _adopt_keys(backup, stamp, on_failure)
        on_failure.pop_all()
    stored_files.delete_forgotten(files_before)
    return Restored(
        migrated, left_out, former_keys, kept_keys, unreadable, checklist, to_check, has_carried
    )


def _refuse_while_working() -> None:
    if Heartbeat._meta.db_table not in databases.tables():
        return
    if names := [each.name for each in heartbeat.processes() if each.lanes]:
        raise Refused(
            "workers_alive",
            f"Workers are running on this database: {name_some(names, 5)}. Stop them first. One "
            f"that was killed is forgotten after {heartbeat.FRESH_FOR.seconds} s.",
        )


def _refuse_to_overwrite() -> None:
    present = set(databases.tables())
    ours = {model._meta.db_table for model in apps.get_models(include_auto_created=True)}
    if others := name_some(sorted(present - ours), 5):
        raise Refused(
            "holds_work",
            f"The database has tables that this code does not know ({others}). "
            "To delete them and everything else in it, add --replace.",
        )
    # Whatever a person or the engine does leaves a row in one of these.
    signs = {model._meta.db_table for model in (AuditEntry, Effect, Job)}
    if any(map(databases.has_rows, signs & present)):
        raise Refused(
            "holds_work",
            "This installation already holds work. To overwrite it, take a backup of it, and add "
            "--replace.",
        )


def _load(backup: Backup) -> list[str]:
    database, saved = databases.current(), backup.manifest.tables
    present, wanted = databases.tables(), set(backup.manifest.migrations)
    # People and partners have seen the ids given out since the backup, so none is used again.
    given_out = {name: database.last_id(name) for name in present}
    if migration_status.applied() != wanted or set(present) != set(saved):
        for name in connection.introspection.table_names():
            database.drop(name)
        _migrate(only=wanted)
        present = databases.tables()
    try:
        with database.loading():
            databases.empty(present)
            for name in present:
                if name not in saved or set(saved[name].columns) != set(databases.columns(name)):
                    raise backup.damaged(f"the table {name} is not as its migrations make it")
                with backup.rows_of(name) as lines:
                    database.load(name, saved[name].columns, lines, backup.manifest.database)
                if last_id := max(saved[name].last_id, given_out.get(name, 0)):
                    database.set_last_id(name, last_id)
    except (DataError, IntegrityError, json.JSONDecodeError) as error:
        said = " ".join(str(error).split())[:300]
        raise Invalid(
            "rows_refused", f"{backup.path} has a row that this database refuses: {said}"
        ) from error
    return sorted(saved.keys() - present)


def _migrate(only: Collection[migration_status.Key] | None = None) -> int:
    def after_each(action: str, *details: object) -> None:
        # PostgreSQL will not alter a table that has deferred checks from an earlier migration.
        if action == "apply_success" and connection.vendor == "postgresql":
            connection.check_constraints()

    executor = MigrationExecutor(connection, after_each)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [step for step in plan if only is None or (step[0].app_label, step[0].name) in only]
    executor.migrate([], plan)
    return len(plan)


def _bring_up_to_date(backup: Backup) -> int:
    ours = keys.in_effect()[ENCRYPTION]
    # A migration may seal or unseal.
    settings.OPSCONSOLE_ENCRYPTION_KEYS = backup.keys[ENCRYPTION] + ours
    try:
        migrated = _migrate()
        emit_post_migrate_signal(0, False, connection.alias)
    finally:
        settings.OPSCONSOLE_ENCRYPTION_KEYS = ours
    return migrated


def _fit_to_keys(backup: Backup) -> tuple[bool, list[str]]:
    """Moves the data to those of this machine's keys that stay: the environment's, and all of them
    if they open what the backup's do not. Returns whether all stay, and what no key opens."""
    both = {kind: ours + backup.keys[kind] for kind, ours in keys.in_effect().items()}
    unreadable = encryption.unreadable(both[ENCRYPTION])
    all_stay = unreadable != encryption.unreadable(backup.keys[ENCRYPTION])
    staying = set(both) if all_stay else store.set_by_environment()
    if ENCRYPTION in staying:
        encryption.reseal(both[ENCRYPTION])
    if SECRET in staying:
        signatures.renew_queued(both[SECRET])
    return all_stay, unreadable


def _hold(backup: Backup, actor: Actor) -> None:
    actor.require(archive.PERMISSION)
    # Their workers are gone, and no job killed them. A call left in flight is found in doubt.
    Heartbeat.objects.all().delete()
    Job.objects.exclude(fence=None).update(fence=None, lease_until=None)
    Session.objects.all().delete()  # some were ended since
    reason = (
        f"Restored from a backup of {backup.manifest.when}. Work done since then could be sent "
        "again, so check with partners before resuming."
    )
    for earlier in Hold.objects.filter(scope=pauses.ALL):
        reason += f" It was paused already: {earlier.reason or 'no reason was given.'}"
        earlier.delete()
    name = backup.path.name
    audit.record("backup.restored", subject=archive.SUBJECT, actor=actor, after=name, reason=reason)
    pauses.pause(scope=pauses.ALL, actor=actor, reason=reason)


def _adopt_keys(backup: Backup, stamp: str, on_failure: ExitStack) -> Path | None:
    former, outside = store.in_file(), store.set_by_environment()
    if all(former[kind] == backup.keys[kind] for kind in former.keys() - outside):
        return None
    aside = store.path().with_name(f"keys-before-{stamp}.json")
    store.write(former, aside)
    on_failure.callback(aside.replace, store.path())
    store.save(backup.keys)
    return aside
