"""Limits the calls in flight to each connection or action, and shares out the free places.

A job's `calling` column says where it has a place, so the count holds over all workers. A job that
finds none is parked, and occupies no worker until `refill` gives it one.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from django.utils import timezone

from orchestration.core import actions
from orchestration.core.db import sql
from orchestration.core.models import Connection, Subject
from orchestration.core.models.connections import IN_FLIGHT
from orchestration.core.queue import wakeups
from orchestration.core.queue.jobs import BUSY

_CALLING = "FROM core_job WHERE NOT (calling = '') AND calling IN %s"
_PARKED = "FROM core_job WHERE NOT (held_by = '') AND calling = '' AND lease_until IS NULL"
# It steps through the index from one share to the next, and so never reads a backlog.
_WAITING = f"""
    WITH RECURSIVE waiting(line, name) AS (
        SELECT column1, (SELECT MIN(share) {_PARKED} AND held_by = column1)
        FROM (VALUES {{lines}}) AS lines
        UNION ALL
        SELECT line, (SELECT MIN(share) {_PARKED} AND held_by = line AND share > name)
        FROM waiting WHERE name IS NOT NULL
    )
    SELECT line, name FROM waiting WHERE name IS NOT NULL
    ORDER BY (SELECT MIN(due_at) {_PARKED} AND held_by = line AND share = name)
"""
_GIVE = f"""
    WITH chosen AS (
        SELECT id {_PARKED} AND held_by = %s AND share = %s
        ORDER BY due_at LIMIT %s FOR UPDATE SKIP LOCKED
    )
    UPDATE core_job SET calling = %s, due_at = %s WHERE id IN chosen RETURNING id
"""


class Place(NamedTuple):
    """One that a strand wants, of the `limit` that `target` has."""

    target: str  # connection:NAME or action:NAME
    limit: int
    subject: Subject
    strand: str

    @property
    def reason(self) -> str:
        named = self.target.replace(":", " ", 1)
        return f"The {named} has as many calls in flight as its limit of {self.limit:,} allows."


def place_for(
    action: actions.Action, connection: Connection | None, subject: Subject, strand: str
) -> Place | None:
    """A limit that an operator has set on the connection comes before the action's own."""
    if action.in_transaction:
        return None
    if connection and (connection.max_in_flight or not action.max_in_flight):
        return Place(f"connection:{connection.name}", connection.in_flight_limit, subject, strand)
    return Place(f"action:{action.name}", action.max_in_flight or IN_FLIGHT, subject, strand)


class Places:
    """Counts the places that are taken, for the calls of one transaction."""

    def __init__(self, wanted: Sequence[Place]) -> None:
        needed = Counter(each.target for each in wanted)
        count = f"SELECT calling, COUNT(*) {_CALLING} GROUP BY calling"
        taken = dict(sql.run(count, set(needed))) if wanted else {}
        self._crowded = {
            target for target, limit, *_ in wanted if taken.get(target, 0) + needed[target] > limit
        }
        self._taken, self._given = Counter[str](), Counter[tuple[str, Subject]]()
        self._owed = Counter[str]()
        if self._crowded:
            self._look_closer(wanted)

    def _look_closer(self, wanted: Sequence[Place]) -> None:
        own = {(each.subject, each.strand) for each in wanted}
        subjects, served = {subject for subject, _ in own}, set()
        holders = f"SELECT calling, share, held_by, strand, subject_type, subject_id {_CALLING}"
        for target, share, held_by, strand, *named in sql.run(holders, self._crowded):
            subject = Subject(*named)
            served.add((target, share))
            if held_by.startswith(BUSY) and subject in subjects:
                self._given[target, subject] += 1
                self._owed[target] += 1
            elif (subject, strand) not in own:  # whose last call has ended
                self._taken[target] += 1
        # Otherwise runs that go from call to call would keep every place for their workflow.
        for target, shares in _waiting(self._crowded).items():
            self._owed[target] += sum((target, share) not in served for share in shares)

    def has_room(self, place: Place) -> bool:
        target = place.target
        owed = 0 if self._given[target, place.subject] else self._owed[target]
        return target not in self._crowded or self._taken[target] + owed < place.limit

    def take(self, place: Place) -> None:
        self._taken[place.target] += 1
        if self._given[place.target, place.subject]:
            self._given[place.target, place.subject] -= 1
            self._owed[place.target] -= 1


def refill(targets: Collection[str] | None = None) -> int:
    """Gives the free places of these targets, or of all, to parked jobs. Returns how many."""
    waiting = _waiting(_limits() if targets is None else targets)
    if not waiting:
        return 0
    limits = _limits()
    held: defaultdict[str, Counter[str]] = defaultdict(Counter)
    count = f"SELECT calling, share, COUNT(*) {_CALLING} GROUP BY calling, share"
    for target, share, places in sql.run(count, set(waiting)):
        held[target][share] = places
    given = sum(
        _share_out(target, limits.get(target, IN_FLIGHT), shares, held[target])
        for target, shares in waiting.items()
    )
    if given:
        wakeups.announce()
    return given


def _share_out(target: str, limit: int, shares: list[str], held: Counter[str]) -> int:
    """Each place goes to the share that has fewest, and then to the one that has waited longest."""
    before = held.total()
    while shares and held.total() < limit:
        planned = Counter[str]()
        for _ in range(limit - held.total()):
            planned[min(shares, key=lambda share: held[share] + planned[share])] += 1
        for share, places in planned.items():
            given = len(sql.run(_GIVE, BUSY + target, share, places, target, timezone.now()))
            held[share] += given
            if given < places:
                shares.remove(share)
    return held.total() - before


def _waiting(targets: Iterable[str]) -> dict[str, list[str]]:
    """By target, the shares that have jobs parked for it, the longest waiting first."""
    found: dict[str, list[str]] = {}
    if lines := [BUSY + target for target in targets]:
        for line, share in sql.run(_WAITING.format(lines=", ".join(["(%s)"] * len(lines))), *lines):
            found.setdefault(line.removeprefix(BUSY), []).append(share)
    return found


def _limits() -> dict[str, int]:
    saved = sql.run("SELECT 'connection:' || name, max_in_flight FROM core_connection")
    own = [(f"action:{action.name}", action.max_in_flight) for action in actions.every()]
    return {target: limit or IN_FLIGHT for target, limit in (*saved, *own)}
