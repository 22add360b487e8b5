"""The backup file: a zip of manifest.json, keys.json, and each table with one row a line."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, Literal

from cryptography.fernet import Fernet
from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from opsconsole import key_store
from orchestration.core.errors import Invalid, summarise
from orchestration.core.keys import ENCRYPTION, Ring
from orchestration.core.values import MEGABYTE

FORMAT = 1
MAGIC = b"PK"  # how a zip starts
MANIFEST, KEYS = "manifest.json", "keys.json"
_LARGEST_DOCUMENT = 16 * MEGABYTE
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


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

    @property
    def summary(self) -> dict[str, object]:
        counts = {name: table.rows for name, table in self.tables.items()}
        said = self.model_dump(mode="json", include={"format", "taken_at", "database"})
        return said | {"rows": sum(counts.values()), "tables": counts}

    def __str__(self) -> str:
        return f"{self.summary['rows']:,} rows in {len(self.tables)} tables, as of {self.when}"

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
        text = json.dumps(key_store.as_stored(ring)).encode()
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

    def rows_of(self, table: str) -> IO[bytes]:
        return io.BufferedReader(self._zip.open(_member(table)), MEGABYTE)  # type: ignore[type-var]

    def damaged(self, fault: str) -> Invalid:
        return Invalid("damaged_backup", f"{self.path} is damaged: {fault}. Use another backup.")

    @contextmanager
    def _reading(self, name: str) -> Iterator[IO[bytes]]:
        if name not in self._zip.namelist():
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
            ring = key_store.from_stored(json.loads(text))
            for key in ring[ENCRYPTION]:
                Fernet(key)
        return ring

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
