"""Erases a person. Each app registers how to find their work, and where they may be named.

What led to that work may be erased first, and a repeat would then not find it.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q, QuerySet

from orchestration.core import erased_keys, subjects
from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid
from orchestration.core.inbox import incidents
from orchestration.core.models import (
    Alert,
    Effect,
    Event,
    Incident,
    OwedErasure,
    StoredAnswer,
    Subject,
)
from orchestration.core.outbound.ledger import IN_DOUBT
from orchestration.core.people import audit
from orchestration.core.privacy import payloads
from orchestration.core.privacy.traces import Traces
from orchestration.core.util.registry import Registry

UNFINISHED = "unfinished erasures"
PERMISSION = "core.erase_person"
REASON = "A person asked to be erased."
SHORTEST_IDENTIFIER, LONGEST_IDENTIFIER, MOST_IDENTIFIERS = 6, 300, 10


def record_unfinished(handles: Collection[str], subject: Subject, *, is_theirs: bool) -> None:
    hasher = erased_keys.created(UNFINISHED)
    rows = [
        OwedErasure(handle_hash=hasher(each), is_theirs=is_theirs, **subject.columns)
        for each in handles
    ]
    OwedErasure.objects.bulk_create(rows, ignore_conflicts=True)


def unfinished_for(handles: Collection[str], subject_type: str) -> dict[str, bool]:
    """By the id of each subject, whether it is theirs or only names them."""
    if not (hasher := erased_keys.existing(UNFINISHED)):
        return {}
    rows = OwedErasure.objects.filter(
        handle_hash__in=[hasher(each) for each in handles], subject_type=subject_type
    )
    return dict(rows.order_by("pk").values_list("subject_id", "is_theirs"))


def forget_unfinished(subject: Subject) -> None:
    OwedErasure.objects.filter(**subject.columns).delete()


class Holding(ABC):
    """Work whose data all goes, because it is theirs or names them."""

    subject: Subject
    summary: str
    is_theirs = True  # or else it only names them

    @abstractmethod
    def lock(self) -> None: ...

    @abstractmethod
    def parts(self) -> Sequence[Subject]:
        """The subjects under its lock."""

    def end(self, actor: Actor) -> None:  # noqa: B027 - what only names them is left to finish
        """Ends whatever is open with them."""

    def obstacle(self) -> str:
        """What must happen before it can be erased, besides settling its writes."""
        return ""

    @abstractmethod
    def erase(self, actor: Actor) -> None: ...


@dataclass
class Person:
    """What is known of them. Finders add to it."""

    contact: str = ""
    visitors: Sequence[str] = ()
    identifiers: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)  # too ambiguous to erase by
    links: set[str] = field(default_factory=set)
    lookalikes: set[str] = field(default_factory=set)
    holdings: dict[Subject, Holding] = field(default_factory=dict)

    def add(self, holding: Holding) -> None:
        if self.holdings.setdefault(holding.subject, holding) is holding:
            parts = holding.parts()
            self.links |= {subjects.kind_named(each.type).url(each.id) for each in parts}
            theirs = Incident.objects.filter(any_of(parts)).only("pk")
            self.links |= {incident.get_absolute_url() for incident in theirs}

    def traces(self, *, links: bool = False) -> Traces:
        return Traces(self.identifiers, self.links if links else (), self.lookalikes)

    @property
    def handles(self) -> set[str]:
        """What an erasure of them can be asked for by."""
        return {each.lower() for each in self.identifiers} | set(self.visitors)


@dataclass(frozen=True)
class Place:
    """Rows that may name them in passing."""

    name: str
    rows: Callable[[], QuerySet[Any]]
    fields: Sequence[str]
    # Given the locked rows. By default, the identifiers are blotted out of `fields`.
    erase: Callable[[QuerySet[Any]], object] | None = None
    # The work that a row belongs to. It is spared while that work cannot be erased.
    owner: Callable[[Any], Subject] | None = None
    is_shared: bool = False  # any work may need it, so it is spared while any has to wait
    is_kept: bool = False  # a record that is never edited here, and so is only reported
    obstacle: str = ""  # why these rows cannot be erased yet


@dataclass
class Report:
    erased: bool
    work: list[str] = field(default_factory=list)
    mentions: dict[str, int] = field(default_factory=dict)
    kept: dict[str, list[Any]] = field(default_factory=dict)
    waiting: list[str] = field(default_factory=list)
    lookalikes: list[str] = field(default_factory=list)


class Finder(NamedTuple):
    """Adds one app's work to what is known of a person. A later stage sees the earlier finds."""

    find: Callable[[Person], None]
    stage: int = 0


FINDERS = Registry[Finder]("erasure finder")
PLACES = Registry[Place]("erasure place")


def any_of(parts: Iterable[Subject]) -> Q:
    ids: dict[str, list[str]] = {}
    for part in parts:
        ids.setdefault(part.type, []).append(part.id)
    return Q(Q(pk__in=[]), *(payloads.of(kind, ids[kind]) for kind in ids), _connector=Q.OR)


def erase_person(
    *,
    actor: Actor,
    contact: str = "",
    visitors: Sequence[str] = (),
    also: Sequence[str] = (),
    confirm: bool = False,
) -> Report:
    """Only previews unless confirmed. What has to wait is reported, and a repeat takes it up."""
    actor.require(PERMISSION)
    person = Person(contact, visitors, _admit(also))
    if not (contact or visitors or also):
        raise Invalid("nobody_named", "Name a contact, a --visitor or a --detail.")
    # Searching reads whole tables, so it is done outside the transactions, which stay short.
    for finder in sorted(FINDERS.values(), key=lambda each: each.stage):
        finder.find(person)
    report, spared = Report(erased=confirm), set[Subject]()
    if confirm:
        for holding in person.holdings.values():
            with transaction.atomic():
                holding.lock()
                holding.end(actor)
                record_unfinished(person.handles, holding.subject, is_theirs=holding.is_theirs)
    for holding in person.holdings.values():
        if obstacle := confirm and _erase(holding, actor):
            report.waiting.append(f"{str(holding.subject).capitalize()}: {obstacle}")
            spared |= set(holding.parts())
        else:
            report.work.append(holding.summary)
    for place in PLACES.values():
        _visit(place, person, spared, report)
    report.lookalikes = sorted(person.lookalikes)
    if confirm and report.mentions:
        said = ", ".join(f"{name}: {count:,}" for name, count in report.mentions.items())
        audit.record(
            "data.erased", subject=Subject("erasure", "mentions"), actor=actor, reason=said
        )
    return report


def _admit(details: Sequence[str]) -> set[str]:
    found = {each.strip() for each in details}
    if len(found) > MOST_IDENTIFIERS:
        raise Invalid("too_many", f"Give at most {MOST_IDENTIFIERS} details at a time.")
    if any(not SHORTEST_IDENTIFIER <= len(each) <= LONGEST_IDENTIFIER for each in found):
        raise Invalid(
            "bad_detail",
            f"A detail has {SHORTEST_IDENTIFIER} to {LONGEST_IDENTIFIER} characters, and is "
            "theirs alone, such as an email address.",
        )
    return found


@transaction.atomic
def _erase(holding: Holding, actor: Actor) -> str:
    """Returns what is in the way, if anything is."""
    holding.lock()
    parts = holding.parts()
    if obstacle := unsettled(parts) or holding.obstacle():
        return obstacle
    _erase_copies(parts)
    holding.erase(actor)
    forget_unfinished(holding.subject)
    audit.record(f"{holding.subject.type}.erased", subject=holding.subject, actor=actor)
    return ""


def unsettled(parts: Sequence[Subject]) -> str:
    """What someone must still settle, and could not without knowing whom it is about."""
    theirs = any_of(parts)
    if asked := incidents.all_open().filter(theirs).first():
        return f"{asked} ({asked.get_kind_display().lower()}) must be resolved first."
    in_doubt = Effect.objects.filter(theirs, state__in=IN_DOUBT)
    return "A write is still being settled." if in_doubt.exists() else ""


def _erase_copies(parts: Sequence[Subject]) -> None:
    """What their work left in core's tables, under other names than its own."""
    theirs = any_of(parts)
    sent = Effect.objects.filter(theirs).values_list("pk", "idempotency_key")
    topics = [
        topic
        for pk, key in sent
        for topic in (f"notify:{key}", f"repeat:{pk}", f"contradicted:{pk}")
    ]
    Alert.objects.filter(topic__anyof=topics).update(title=payloads.ERASED, body="")
    Event.objects.filter(consumed_by__anyof=[str(each) for each in parts]).delete()
    payloads.attempts().filter(theirs).update(detail="")

    about = [*parts, *map(incidents.as_subject, Incident.objects.filter(theirs).only("pk"))]
    forget_answers(StoredAnswer.objects.filter(about__anyof=[f"{s.type}s/{s.id}" for s in about]))


def forget_answers(answers: QuerySet[StoredAnswer]) -> None:
    """The rows stay, so that a repeated request is still not carried out again."""
    detail = f"This request was answered before, and is not carried out again. {payloads.ERASED}"
    answers.update(body=json.dumps({"code": "erased", "detail": detail}), status=410)


def _visit(place: Place, person: Person, spared: set[Subject], report: Report) -> None:
    if place.is_shared and spared:
        return
    traces = Traces(person.identifiers | person.names) if place.is_kept else person.traces()
    ids = traces.search(place.rows(), *place.fields)
    if ids and place.owner:
        ids = [row.pk for row in place.rows().filter(pk__in=ids) if place.owner(row) not in spared]
    if not ids:
        return
    if place.is_kept:
        report.kept[place.name] = ids
        return
    if place.obstacle and report.erased:
        report.waiting.append(f"Mentions in {place.name}: {len(ids):,}. {place.obstacle}")
        return
    report.mentions[place.name] = len(ids)
    if not report.erased:
        return
    with transaction.atomic():
        rows = place.rows().filter(pk__in=ids)
        locked = list(rows.select_for_update(no_key=True, of=["self"]).order_by("pk"))
        if place.erase:
            place.erase(rows)
        for row in () if place.erase else locked:
            blotted = {name: traces.blot(getattr(row, name)) for name in place.fields}
            rows.filter(pk=row.pk).update(**blotted)
