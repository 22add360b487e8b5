"""Takes a backup while the system runs."""

from contextlib import closing
from pathlib import Path

from django.db import connection
from django.utils import timezone

from opsconsole import whole_files
from opsconsole.backups import archive, databases
from opsconsole.backups.archive import Manifest, Table
from orchestration.core import audit, keys, schema, sealing
from orchestration.core.actors import Actor
from orchestration.core.errors import Refused
from orchestration.core.models import Subject
from orchestration.core.words import name_some

PERMISSION = "core.back_up"  # no role has it, since a backup holds every secret
SUBJECT = Subject("installation", "backup")
USE_THEIRS = "Back up with the same keys.json or variables as the workers."


def take_backup(*, path: Path, replace: bool = False, actor: Actor) -> Manifest:
    """It copies whatever schema it finds, so it also works halfway through an upgrade."""
    actor.require(PERMISSION)
    if not schema.applied():
        raise Refused(
            "nothing_to_back_up", "The database is empty. Check OPSCONSOLE_HOME and DATABASE_URL."
        )
    database, ring, taken_at = databases.current(), keys.in_effect(), timezone.now()
    with whole_files.writing(path) as file, archive.Writer(file) as writer, database.snapshot():
        models_fit = not schema.mismatch()
        unreadable = sealing.unreadable(ring[keys.ENCRYPTION]) if models_fit else []
        _require_room(path, replace, unreadable)
        manifest = Manifest(
            taken_at=taken_at,
            database="postgresql" if connection.vendor == "postgresql" else "sqlite",
            migrations=sorted(schema.applied()),
            keys_sha256=writer.add_keys(ring),
            tables={name: _copy(name, database, writer) for name in databases.tables()},
            unreadable=unreadable,
        )
        writer.add_manifest(manifest)
    if models_fit:
        audit.record("backup.taken", subject=SUBJECT, actor=actor, after=path.name)
    return manifest


def require_readable(unreadable: list[str], advice: str) -> None:
    if unreadable:
        raise Refused(
            "wrong_key", f"The backup's keys do not open {name_some(unreadable, 5)}. {advice}"
        )


def _require_room(path: Path, replace: bool, unreadable: list[str]) -> None:
    if not path.exists():
        return
    if not path.is_file():
        raise Refused("not_a_file", f"{path} is not a plain file. Name a file to write.")
    with path.open("rb") as file:
        start = file.read(2)
    if start and start != archive.MAGIC:
        raise Refused("not_a_backup", f"{path} exists, and is not a backup. Choose another name.")
    if start and not replace:
        raise Refused("exists", f"{path} exists. Choose another name, or add --replace.")
    if start:
        require_readable(unreadable, f"{path} may hold the right ones, so it is kept. {USE_THEIRS}")


def _copy(table: str, database: databases.Database, writer: archive.Writer) -> Table:
    names = list(databases.columns(table))
    with closing(database.dump(table, names)) as lines:
        rows, sha256 = writer.add_table(table, lines)
    return Table(columns=names, rows=rows, sha256=sha256, last_id=database.last_id(table))
