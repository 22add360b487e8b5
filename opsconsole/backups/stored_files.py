"""Puts the bytes of stored files into a backup, and back into the storage."""

import hashlib
import logging
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from typing import IO

from opsconsole.backups import databases
from orchestration.core.errors import Refused
from orchestration.core.files import references, store
from orchestration.core.models import StoredFile
from orchestration.core.util.values import MEGABYTE

logger = logging.getLogger(__name__)

# A member is named after its checksum, so that the manifest need not list it.
_MEMBER = re.compile(rf"files/({references.ID})\.([0-9a-f]{{64}})")


def known_ids() -> set[str]:
    """Those that the database has rows for, if it is new enough to have any."""
    has_table = StoredFile._meta.db_table in databases.tables()
    return set(StoredFile.objects.values_list("pk", flat=True)) if has_table else set()


def add_all(archive: zipfile.ZipFile) -> tuple[int, int]:
    """How many were added, and how many were missing or damaged in the storage."""
    added = lost = 0
    has_table = StoredFile._meta.db_table in databases.tables()
    for stored in store.kept().only("size", "sha256", "name").iterator() if has_table else ():
        try:
            content = store.open_bytes(stored)
        except store.StorageFailed:
            raise
        except Refused:
            lost += 1
            continue
        with content:
            if store.checksum(content) != stored.sha256:
                lost += 1
                continue
            with archive.open(
                f"files/{stored.pk}.{stored.sha256}", "w", force_zip64=True
            ) as member:
                shutil.copyfileobj(content, member, MEGABYTE)
        added += 1
    return added, lost


def members(archive: zipfile.ZipFile) -> Iterator[tuple[str, str, str]]:
    """The name, the file's id and its checksum."""
    found = map(_MEMBER.fullmatch, archive.namelist())
    return ((each[0], each[1], each[2]) for each in found if each)


def is_whole(member: IO[bytes], sha256: str) -> bool:
    digest = hashlib.sha256()
    while chunk := member.read(MEGABYTE):
        digest.update(chunk)
    return digest.hexdigest() == sha256


def put_back(archive: zipfile.ZipFile) -> None:
    """One that the storage already has, whole, is left alone."""
    for name, file_id, sha256 in members(archive):
        if store.storage().exists(file_id):
            with store.storage().open(file_id) as present:
                if is_whole(present, sha256):
                    continue
            store.storage().delete(file_id)
        with archive.open(name) as member, tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(member, copy, MEGABYTE)
            store.write_bytes(file_id, copy)


def delete_forgotten(known_before: set[str]) -> None:
    """No row names these now, so retention and erasure would never reach them."""
    for file_id in known_before - known_ids():
        try:
            store.storage().delete(file_id)
        except Exception:
            logger.exception("%s could not be deleted", file_id)
