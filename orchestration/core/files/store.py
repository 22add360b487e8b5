"""Stores, finds and deletes files, and decides who may read them."""

import hashlib
import logging
from collections.abc import Collection, Iterable
from functools import partial
from typing import IO, Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import Storage, storages
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import FileResponse

from orchestration.core import subjects
from orchestration.core.actors import Actor
from orchestration.core.db import sessions
from orchestration.core.errors import Invalid, NotFound, Refused, Unavailable
from orchestration.core.files import references
from orchestration.core.models import FileUse, StoredFile, Subject, User
from orchestration.core.people import audit
from orchestration.core.util.values import MEGABYTE

logger = logging.getLogger(__name__)

USE, VIEW = "core.add_storedfile", "core.view_storedfile"


class StorageFailed(Unavailable):
    """The disk or the bucket did not work. It may if it is tried again."""

    def __init__(self, error: Exception) -> None:
        cause = getattr(error.__cause__ or error, "strerror", None) or type(error).__name__
        super().__init__("storage_failed", f"The storage of files failed: {cause}.")


def storage() -> Storage:
    return storages["files"]


def largest() -> int:
    return int(settings.OPSCONSOLE_MAX_FILE_MB) * MEGABYTE


def too_large(what: str) -> Invalid:
    limit = f"{settings.OPSCONSOLE_MAX_FILE_MB:,} MB"
    return Invalid("too_large", f"{what} is larger than the limit of {limit} for a file.")


def checksum(content: IO[bytes]) -> str:
    digest = hashlib.sha256()
    content.seek(0)
    while chunk := content.read(MEGABYTE):
        digest.update(chunk)
    content.seek(0)
    return digest.hexdigest()


def upload(*, content: IO[bytes], name: str, media_type: str = "", actor: Actor) -> StoredFile:
    """Only its uploader may read it, until a run that they start or change names it."""
    actor.require(USE)
    stored = add(content, name, media_type, uploader=actor.user)
    audit.record("file.uploaded", subject=Subject("file", stored.pk), actor=actor)
    return stored


def add(
    content: IO[bytes],
    name: str,
    media_type: str,
    *,
    user: Subject | None = None,
    uploader: User | None = None,
) -> StoredFile:
    """`user` is the work that made it."""
    name = references.plain_name(name)
    if (size := content.seek(0, 2)) > largest():
        raise too_large(name)
    stored = StoredFile(
        name=name,
        type=references.plain_type(media_type, name),
        size=size,
        sha256=checksum(content),
        uploaded_by=uploader,
    )
    with sessions.borrowed():
        stored.save(force_insert=True)
    write_bytes(stored.pk, content)
    with sessions.borrowed(), transaction.atomic():
        stored.is_kept = True
        stored.save(update_fields=["is_kept"])
        if user:
            share([stored.pk], user)
    return stored


def write_bytes(file_id: str, content: IO[bytes]) -> None:
    try:
        storage().save(file_id, File(content))
    except Exception as error:  # each storage has exceptions of its own
        logger.exception("%s could not be stored", file_id)
        raise StorageFailed(error) from error


def open_bytes(stored: StoredFile) -> IO[bytes]:
    try:
        content: IO[bytes] = storage().open(stored.pk)
        size = content.seek(0, 2) or content.tell()
        content.seek(0)
    except FileNotFoundError as error:
        raise Refused(
            "file_missing",
            f"The bytes of {stored} are not in the storage. Every machine must share one.",
        ) from error
    except Exception as error:
        logger.exception("%s could not be opened", stored.pk)
        raise StorageFailed(error) from error
    if size != stored.size:
        content.close()
        raise Refused("file_damaged", f"{stored} has changed in the storage since it was saved.")
    return content


def download(stored: StoredFile) -> FileResponse:
    """As an attachment, so that a browser never runs what a partner sent."""
    response = FileResponse(
        open_bytes(stored), as_attachment=True, filename=stored.name, content_type=stored.type
    )
    response.block_size = MEGABYTE // 4
    response["Cache-Control"] = "private, no-store"
    return response


def kept() -> QuerySet[StoredFile]:
    return StoredFile.objects.filter(is_kept=True)


def used_by(work: Subject) -> QuerySet[StoredFile]:
    return kept().filter(uses__subject_type=work.type, uses__subject_id=work.id)


def find(file_id: str, actor: Actor) -> StoredFile:
    """One that the actor may not read is refused in the same words as one that is not there."""
    if found := readable([file_id], actor):
        return found[0]
    raise NotFound("unknown_file", f"There is no file {file_id} that {actor} may read.")


def readable(file_ids: Collection[str], actor: Actor) -> list[StoredFile]:
    found = kept().filter(pk__anyof=list(file_ids)) if file_ids and actor.may(VIEW) else []
    return [each for each in found if _may_read(each, actor)]


def _may_read(stored: StoredFile, actor: Actor) -> bool:
    if actor.user is None or stored.uploaded_by_id == actor.user.pk:
        return True
    for use in stored.uses.iterator():
        try:
            subjects.kind_named(use.subject_type).require_reader(use.subject_id, actor)
        except Refused:
            continue
        return True
    return False


def share(file_ids: Iterable[str], work: Subject) -> None:
    uses = [FileUse(file_id=each, **work.columns) for each in file_ids]
    FileUse.objects.bulk_create(uses, ignore_conflicts=True)


def share_readable(data: Any, work: Subject, actor: Actor) -> None:
    """Lets the work open the files that the actor has named in its data, and may read."""
    share((each.pk for each in readable(set(references.ids_in(data)), actor)), work)


def release(works: Q) -> None:
    """Deletes the files that only this work used."""
    uses = FileUse.objects.filter(works)
    if ids := list(uses.values_list("file", flat=True)):
        # Locked, so that of two that let go of one file at once, the second sees it unused.
        list(StoredFile.objects.filter(pk__anyof=ids).order_by("pk").select_for_update())
        uses.delete()
        discard(StoredFile.objects.filter(pk__anyof=ids, uses=None))


def discard(files: QuerySet[StoredFile]) -> None:
    """Their bytes go once this has committed. Pruning removes any that are left."""
    ids = list(files.values_list("pk", flat=True))
    StoredFile.objects.filter(pk__anyof=ids).update(is_kept=False, name="", sha256="")
    transaction.on_commit(partial(delete, ids), robust=True)


def delete(file_ids: Collection[str]) -> None:
    for each in file_ids:
        storage().delete(each)
    StoredFile.objects.filter(pk__anyof=list(file_ids)).delete()
