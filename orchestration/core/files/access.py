"""Opens and saves files for an action, with the rights of the work that called it."""

from dataclasses import dataclass
from typing import IO, Any, NamedTuple

from orchestration.core import subjects
from orchestration.core.actions import Invocation
from orchestration.core.actors import Actor
from orchestration.core.db import sessions
from orchestration.core.errors import Refused
from orchestration.core.files import references, store
from orchestration.core.files.references import Reference
from orchestration.core.models import Subject


class OpenFile(NamedTuple):
    name: str
    type: str
    size: int
    content: IO[bytes]  # for the caller to close


@dataclass(frozen=True)
class Files:
    work: Subject
    actor: Actor

    @classmethod
    def of(cls, call: Invocation) -> "Files":
        return cls(call.subject, call.actor)

    def open(self, wanted: Reference) -> OpenFile:
        with sessions.borrowed():
            user, is_from_actor = self._user()
            if is_from_actor:
                store.share_readable(wanted.file, user, self.actor)
            stored = store.used_by(user).filter(pk=wanted.file).first()
        if stored is None:
            raise Refused("unknown_file", f"There is no file {wanted.file} that {user} may open.")
        name = references.plain_name(wanted.name or stored.name)
        media_type = references.plain_type(wanted.type or stored.type, name)
        return OpenFile(name, media_type, stored.size, store.open_bytes(stored))

    def save(self, content: IO[bytes], name: str, media_type: str = "") -> dict[str, Any]:
        """Returns the value that stands for it in run data."""
        with sessions.borrowed():
            user, _ = self._user()
        return store.add(content, name, media_type, user=user).reference

    def _user(self) -> tuple[Subject, bool]:
        return subjects.kind_named(self.work.type).file_user(self.work.id)
