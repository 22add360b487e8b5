"""Takes a backup while the system runs."""

from contextlib import closing
from dataclasses import dataclass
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

PERMISSION = "core.back_up"  # no role has it, since a backup holds every secret
SUBJECT = Subject("installation", "backup")


@dataclass(frozen=True)
class Taken:
    manifest: Manifest
    unreadable: list[str]  # the secrets that its keys do not open


def take_backup(*, path: Path, replace: bool = False, actor: Actor) -> Taken:
    """It copies whatever schema it finds, so it also works halfway through an upgrade."""
    actor.require(PERMISSION)
    if not schema.applied():
        raise Refused(
            "nothing_to_back_up", "The database is empty. Check OPSCONSOLE_HOME and DATABASE_URL."
        )
    database, ring, taken_at = databases.current(), keys.in_effect(), timezone.now()
    with whole_files.writing(path) as file, archive.Writer(file) as writer, database.snapshot():
        _require_room(path, replace)
        manifest = Manifest(
            taken_at=taken_at,
            database="postgresql" if connection.vendor == "postgresql" else "sqlite",
            migrations=sorted(schema.applied()),
            keys_sha256=writer.add_keys(ring),
            tables={name: _copy(name, database, writer) for name in databases.tables()},
        )
        writer.add_manifest(manifest)
        models_fit = not schema.mismatch()
        unreadable = sealing.unreadable(ring[keys.ENCRYPTION]) if models_fit else []
    if models_fit:
        audit.record("backup.taken", subject=SUBJECT, actor=actor, after=path.name)
    return Taken(manifest, unreadable)


def _require_room(path: Path, replace: bool) -> None:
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


def _copy(table: str, database: databases.Database, writer: archive.Writer) -> Table:
    names = list(databases.columns(table))
    with closing(database.dump(table, names)) as lines:
        rows, sha256 = writer.add_table(table, lines)
    return Table(columns=names, rows=rows, sha256=sha256, last_id=database.last_id(table))
