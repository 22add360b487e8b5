"""Replaces the encryption key and the secret key, in three steps.

No process may meet a value under a key that it lacks. So new keys are first accepted everywhere,
then used everywhere, and only then are the old ones dropped.
"""

from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction

from opsconsole import environment
from opsconsole.keys import store
from orchestration.core import erased_keys
from orchestration.core.actors import Actor
from orchestration.core.crypto import encryption, keys
from orchestration.core.crypto.keys import ENCRYPTION, SECRET, Ring
from orchestration.core.errors import Refused
from orchestration.core.models import AuditEntry, Subject
from orchestration.core.monitoring import worker_monitor
from orchestration.core.people import audit
from orchestration.core.queue import heartbeat
from orchestration.core.util.words import name_some
from orchestration.core.worker.django_q import signatures

PERMISSION = "core.rotate_keys"  # no role has it
_SUBJECT = Subject("installation", "keys")
_ADDED = "keys.added"


@dataclass(frozen=True)
class Step:
    key_ids: Ring
    variables: dict[str, str]  # to set, where the keys come from the environment
    resealed: int = 0


@transaction.atomic
def add(*, actor: Actor) -> Step:
    actor.require(PERMISSION)
    ring = keys.in_effect()
    if waiting():
        raise Refused("already_added", "New keys have been added already. Run `keys switch`.")
    if SECRET in store.set_by_environment() and "," in ring[SECRET][0]:
        raise Refused(
            "comma_in_key",
            "OPSCONSOLE_SECRET_KEY holds a comma, so it cannot be listed as a fallback. Replace it "
            "outright, which signs everyone out, and then rotate.",
        )
    new = store.from_stored(environment.new_keys())
    audit.record(_ADDED, subject=_SUBJECT, actor=actor, after=_firsts(keys.ids_of(new)))
    ring = {kind: ring[kind] + new[kind] for kind in ring}
    return Step(keys.ids_of(ring), store.save(ring))


def switch(*, actor: Actor) -> Step:
    actor.require(PERMISSION)
    before, new = keys.in_effect(), _last_added()
    if not new:
        raise Refused("nothing_added", "There are no new keys. Run `keys add` first.")
    if not _has(keys.ids_of(before), new):
        raise Refused(
            "keys_not_here",
            "This command lacks the keys that `keys add` made. Give it the same keys.json or "
            "variables, or run `keys add` again if they are lost.",
        )
    _refuse_stragglers([each for each in running() if not _has(each.key_ids, new)], "have")
    ring = {
        kind: sorted(before[kind], key=lambda key: keys.id_of(key) not in new) for kind in before
    }
    return _move_to(ring, kept=ring, event="keys.switched", actor=actor)


def retire(*, actor: Actor) -> Step:
    actor.require(PERMISSION)
    ring = keys.in_effect()
    if waiting():
        raise Refused(
            "not_switched",
            "The new keys are not in use here. Run `keys switch`, and do what it says.",
        )
    kept = {kind: ring[kind][:1] for kind in ring}
    if kept == ring:
        raise Refused("nothing_to_retire", "There are no old keys.")
    used = _firsts(keys.ids_of(ring))
    _refuse_stragglers([each for each in running() if _firsts(each.key_ids) != used], "use")
    # Again, for what a process sealed with its old key between the switch and its restart.
    return _move_to(ring, kept=kept, event="keys.retired", actor=actor)


@transaction.atomic
def discard_lost(*, confirm: bool, actor: Actor) -> list[str]:
    """Gives up the hash keys that cannot be opened, and returns their purposes."""
    actor.require(PERMISSION)
    ours, lost = _firsts(keys.ids_of(keys.in_effect())), erased_keys.lost()
    if not lost:
        raise Refused("nothing_lost", "This machine's keys open every hash key.")
    if others := [each.name for each in running() if _firsts(each.key_ids) != ours]:
        raise Refused(
            "other_keys",
            f"These run with other keys, which may be the right ones: {name_some(others, 5)}. "
            "Use their keys.json here, or stop them.",
        )
    for key in lost if confirm else ():
        audit.record("keys.discarded", subject=_SUBJECT, actor=actor, before=key.purpose)
        key.delete()
    return [key.purpose for key in lost]


def waiting() -> bool:
    """Whether this process has new keys that it does not use yet."""
    new = _last_added()
    return any(new.intersection(ids[1:]) for ids in keys.ids_of(keys.in_effect()).values())


def running() -> list[heartbeat.Process]:
    """A console reports less often than a worker."""
    consoles = heartbeat.processes(timedelta(seconds=2 * worker_monitor.INTERVAL_SECONDS))
    workers = heartbeat.processes()
    return [each for each in workers if each.lanes] + [each for each in consoles if not each.lanes]


def _move_to(ring: Ring, *, kept: Ring, event: str, actor: Actor) -> Step:
    with transaction.atomic():
        resealed = encryption.reseal(ring[ENCRYPTION])
        signatures.renew_queued(ring[SECRET])
        audit.record(event, subject=_SUBJECT, actor=actor, after=_firsts(keys.ids_of(ring)))
    # Only now that nothing stored needs them may old keys go.
    return Step(keys.ids_of(kept), store.save(kept), resealed)


def _last_added() -> set[str]:
    entry = AuditEntry.objects.filter(event=_ADDED, **_SUBJECT.columns).order_by("pk").last()
    return set(entry.after.split()) if entry else set()


def _firsts(key_ids: Ring) -> str:
    return " ".join(key_ids[kind][0] for kind in sorted(key_ids))


def _has(key_ids: Ring, wanted: set[str]) -> bool:
    return wanted <= {each for ids in key_ids.values() for each in ids}


def _refuse_stragglers(stragglers: list[heartbeat.Process], verb: str) -> None:
    if stragglers:
        raise Refused(
            "not_restarted",
            f"These do not {verb} the new keys yet: "
            f"{name_some([each.name for each in stragglers], 5)}. Restart them with the new keys. "
            "One that has stopped is forgotten within a minute.",
        )
