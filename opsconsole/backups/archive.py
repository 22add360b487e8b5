"""Takes and reads backups: a zip of a manifest, the keys, each table as JSON lines, and files."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Annotated, Literal

from cryptography.fernet import Fernet
from django.db import connection
from django.utils import timezone
from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from opsconsole.backups import databases, stored_files
from opsconsole.keys import store
from orchestration.core.actors import Actor
from orchestration.core.crypto import encryption, keys
from orchestration.core.crypto.keys import ENCRYPTION, Ring
from orchestration.core.db import migration_status
from orchestration.core.errors import Invalid, Refused, summarise
from orchestration.core.models import Subject
from orchestration.core.people import audit
from orchestration.core.util import files
from orchestration.core.util.values import MEGABYTE
from orchestration.core.util.words import counted, name_some

FORMAT = 1
MAGIC = b"PK"  # how a zip starts
MANIFEST, KEYS = "manifest.json", "keys.json"
_LARGEST_DOCUMENT = 16 * MEGABYTE
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
PERMISSION = "core.back_up"  # no role has it, since a backup holds every secret
SUBJECT = Subject("installation", "backup")
USE_THEIRS = "Back up with the same keys.json or variables as the workers."


class Table(BaseModel):
    columns: list[str]
    rows: int
    sha256: str
    last_id: Annotated[int, Field(ge=0, lt=2**63)]  # that was given out, whether or not it is kept


class Manifest(BaseModel):
    format: int = FORMAT
    taken_at: AwareDatetime
    database: Literal["sqlite", "postgresql"]
    migrations: list[tuple[str, str]]
    keys_sha256: str
    tables: dict[str, Table]
    unreadable: list[str] = []  # the secrets that its keys do not open
    files: int = 0
    files_lost: int = 0  # they had rows, but were missing or damaged in the storage

    @property
    def summary(self) -> dict[str, object]:
        counts = {name: table.rows for name, table in self.tables.items()}
        said = self.model_dump(
            mode="json", include={"format", "taken_at", "database", "files", "files_lost"}
        )
        return said | {"rows": sum(counts.values()), "tables": counts}

    def __str__(self) -> str:
        files = f" and {counted(self.files, 'file')}" if self.files else ""
        return (
            f"{self.summary['rows']:,} rows in {len(self.tables)} tables{files}, as of {self.when}"
        )

    @property
    def when(self) -> str:
        return f"{self.taken_at:%Y-%m-%d %H:%M:%S} UTC"


def _member(table: str) -> str:
    return f"tables/{table}"


class Writer(zipfile.ZipFile):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1)

    def add_table(self, table: str, lines: Iterable[bytes]) -> tuple[int, str]:
        """Returns the count of rows, and their checksum."""
        rows, digest = 0, hashlib.sha256()
        with self.open(_member(table), "w", force_zip64=True) as member:
            for chunk in _in_chunks(lines):
                member.write(chunk)
                digest.update(chunk)
                rows += chunk.count(b"\n")
        return rows, digest.hexdigest()

    def add_keys(self, ring: Ring) -> str:
        text = json.dumps(store.as_stored(ring)).encode()
        self.writestr(KEYS, text)
        return hashlib.sha256(text).hexdigest()

    def add_manifest(self, manifest: Manifest) -> None:
        self.writestr(MANIFEST, manifest.model_dump_json(indent=1))


def _in_chunks(lines: Iterable[bytes]) -> Iterator[bytearray]:
    chunk = bytearray()
    for line in lines:
        chunk += line
        if len(chunk) > MEGABYTE:
            yield chunk
            chunk = bytearray()
    yield chunk


class Backup:
    """Only a file that is whole can be made into one."""

    def __init__(self, path: Path, zipped: zipfile.ZipFile) -> None:
        self.path, self._zip = path, zipped
        self.manifest = self._read_manifest()
        self.keys = self._read_keys()
        for name, table in self.manifest.tables.items():
            self._verify(name, table)
        self._verify_files()

    def put_files_back(self) -> None:
        stored_files.put_back(self._zip)

    def rows_of(self, table: str) -> IO[bytes]:
        return io.BufferedReader(self._zip.open(_member(table)), MEGABYTE)  # type: ignore[type-var]

    def damaged(self, fault: str) -> Invalid:
        return Invalid("damaged_backup", f"{self.path} is damaged: {fault}. Use another backup.")

    @contextmanager
    def _reading(self, name: str) -> Iterator[IO[bytes]]:
        if name not in self._zip.NameToInfo:
            raise self.damaged(f"it lacks {name}")
        try:
            with self._zip.open(name) as member:
                yield member
        except _ZIP_FAULTS as error:
            raise self.damaged(f"{name} cannot be read") from error

    def _read_manifest(self) -> Manifest:
        if not {MANIFEST, KEYS} & set(self._zip.namelist()):
            raise _not_a_backup(self.path)
        with self._reading(MANIFEST) as member:
            said = json.loads(member.read(_LARGEST_DOCUMENT))
        version = said.get("format") if isinstance(said, dict) else None
        if not isinstance(version, int) or version < 1:
            raise _not_a_backup(self.path)
        if version > FORMAT:
            raise Invalid(
                "newer_backup",
                f"{self.path} is in backup format {version}, which is newer than this version "
                f"reads ({FORMAT}). Upgrade opsconsole.",
            )
        try:
            return Manifest.model_validate(said)
        except ValidationError as error:
            raise self.damaged(f"its manifest is wrong ({summarise(error)})") from error

    def _read_keys(self) -> Ring:
        with self._reading(KEYS) as member:
            text = member.read(_LARGEST_DOCUMENT)
            if hashlib.sha256(text).hexdigest() != self.manifest.keys_sha256:
                raise self.damaged(f"{KEYS} does not match its checksum")
            ring = store.from_stored(json.loads(text))
            for key in ring[ENCRYPTION]:
                Fernet(key)
        return ring

    def _verify_files(self) -> None:
        found = list(stored_files.members(self._zip))
        if len(found) != self.manifest.files:
            raise self.damaged(f"it has {len(found):,} of its {self.manifest.files:,} files")
        for name, file_id, sha256 in found:
            with self._reading(name) as member:
                if not stored_files.is_whole(member, sha256):
                    raise self.damaged(f"{file_id} does not match its checksum")

    def _verify(self, name: str, table: Table) -> None:
        rows, digest = 0, hashlib.sha256()
        with self._reading(_member(name)) as member:
            while chunk := member.read(MEGABYTE):
                digest.update(chunk)
                rows += chunk.count(b"\n")
        if (rows, digest.hexdigest()) != (table.rows, table.sha256):
            raise self.damaged(f"the table {name} does not match its row count and checksum")


@contextmanager
def opened(path: Path) -> Iterator[Backup]:
    try:
        with path.open("rb") as file:
            start = file.read(2)
    except OSError as error:
        raise Invalid("unreadable", f"Cannot read {path}: {error.strerror}.") from error
    if not start:
        raise Invalid("truncated_backup", f"{path} is empty. Use another backup.")
    if start != MAGIC:
        raise _not_a_backup(path)
    try:
        zipped = zipfile.ZipFile(path)
    except _ZIP_FAULTS as error:
        raise Invalid(
            "truncated_backup",
            f"{path} is truncated, or damaged at its end. Copy it again, or use another backup.",
        ) from error
    with zipped:
        yield Backup(path, zipped)


def _not_a_backup(path: Path) -> Invalid:
    return Invalid(
        "not_a_backup",
        f"{path} is not an opsconsole backup. If you compressed or encrypted it, undo that first.",
    )


def take_backup(*, path: Path, replace: bool = False, actor: Actor) -> Manifest:
    """It copies whatever schema it finds, so it also works halfway through an upgrade."""
    actor.require(PERMISSION)
    if not migration_status.applied():
        raise Refused(
            "nothing_to_back_up", "The database is empty. Check OPSCONSOLE_HOME and DATABASE_URL."
        )
    database, ring, taken_at = databases.current(), keys.in_effect(), timezone.now()
    with files.writing(path) as file, Writer(file) as writer, database.snapshot():
        models_fit = not migration_status.mismatch()
        unreadable = encryption.unreadable(ring[keys.ENCRYPTION]) if models_fit else []
        _require_room(path, replace, unreadable)
        manifest = Manifest(
            taken_at=taken_at,
            database="postgresql" if connection.vendor == "postgresql" else "sqlite",
            migrations=sorted(migration_status.applied()),
            keys_sha256=writer.add_keys(ring),
            tables={name: _copy(name, database, writer) for name in databases.tables()},
            unreadable=unreadable,
        )
        manifest.files, manifest.files_lost = stored_files.add_all(writer)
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
    if start and start != MAGIC:
        raise Refused("not_a_backup", f"{path} exists, and is not a backup. Choose another name.")
    if start and not replace:
        raise Refused("exists", f"{path} exists. Choose another name, or add --replace.")
    if start:
        require_readable(unreadable, f"{path} may hold the right ones, so it is kept. {USE_THEIRS}")


def _copy(table: str, database: databases.Database, writer: Writer) -> Table:
    names = list(databases.columns(table))
    with closing(database.dump(table, names)) as lines:
        rows, sha256 = writer.add_table(table, lines)
    return Table(columns=names, rows=rows, sha256=sha256, last_id=database.last_id(table))
