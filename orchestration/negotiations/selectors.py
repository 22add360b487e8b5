"""Finds and locks negotiations."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import models, transaction
from django.db.models import Case, CharField, Exists, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.functions import Cast, Coalesce

from orchestration.core import erased_keys
from orchestration.core.errors import NotFound
from orchestration.core.inbox import incidents
from orchestration.core.util.values import is_id
from orchestration.negotiations.models import Contact, Control, Negotiation, Queue, Task
from orchestration.negotiations.rules import State

OPT_OUTS = "opt-outs"  # the purpose of the key that hashes erased contacts' ids


class WaitingFor(models.TextChoices):
    PERSON = "person", "A person"
    RETRY = "retry", "A retry"
    RESUME = "resume", "Resuming"
    TURN = "turn", "Its turn"
    INVENTORY = "inventory", "An inventory"
    LANGUAGE = "language", "Their language"
    MESSAGE = "message", "A message to go out"
    AI = "ai", "A consultation"
    REMOVE_FRIEND = "remove_friend", "The removal"
    SCHEDULED_REMOVAL = "scheduled_removal", "A scheduled removal"
    CONTACT = "contact", "The contact"


def every_negotiation() -> QuerySet[Negotiation]:
    return Negotiation.objects.select_related("contact", "account__playbook", "account__owner")


def find_negotiation(negotiation_id: int | str) -> Negotiation:
    named = every_negotiation().filter(pk=negotiation_id) if is_id(str(negotiation_id)) else []
    for negotiation in named:
        return negotiation
    raise NotFound("unknown_negotiation", f"There is no negotiation {negotiation_id}.")


def latest_of(contact: Contact) -> Negotiation | None:
    """The open one, if there is one: none can start while another is open."""
    return every_negotiation().filter(contact=contact).order_by("pk").last()


def known_contact(steam_id: str, *, lock: bool = False) -> Contact | None:
    """One who was erased is found too, as a row that holds only their opt-out."""
    rows = Contact.objects.select_for_update(no_key=True) if lock else Contact.objects.all()
    # In this order, so that an erasure which commits between the two is not missed.
    if contact := rows.filter(steam_id=steam_id).first():
        return contact
    hasher = erased_keys.existing(OPT_OUTS)
    return rows.filter(steam_id_hash=hasher(steam_id)).first() if hasher else None


def lock_contact(steam_id: str) -> Contact:
    if contact := known_contact(steam_id, lock=True):
        return contact
    Contact.objects.bulk_create([Contact(steam_id=steam_id)], ignore_conflicts=True)
    return Contact.objects.select_for_update(no_key=True).get(steam_id=steam_id)


def lock(negotiation_id: int | str) -> Negotiation:
    if is_id(str(negotiation_id)):
        its = Negotiation.objects.filter(pk=negotiation_id).values("contact")
        Contact.objects.select_for_update(no_key=True).filter(pk__in=its).first()
    return find_negotiation(negotiation_id)


@contextmanager
def changing(negotiation_id: int | str) -> Iterator[Negotiation]:
    """Locks it, and saves it afterwards, so that the steps between need not."""
    with transaction.atomic():
        negotiation = lock(negotiation_id)
        yield negotiation
        negotiation.save()


def with_waiting_for(negotiations: QuerySet[Negotiation]) -> QuerySet[Negotiation]:
    tasks = Task.objects.filter(negotiation=OuterRef("pk"), status=Task.Status.QUEUED)
    asked = incidents.all_open().filter(
        subject_type="negotiation", subject_id=Cast(OuterRef("pk"), CharField())
    )
    blocking = tasks.exclude(queue=Queue.FOLLOW_UP).values("queue")[:1]
    otherwise = Case(
        When(Q(turn_at__isnull=False) | Q(under_way=False), then=Value("turn")),
        When(Exists(tasks.filter(action="scheduled_removal")), then=Value("scheduled_removal")),
        default=Value("contact"),
    )
    return negotiations.annotate(
        waiting_for=Case(
            When(Exists(asked), then=Value("person")),
            When(state=State.COMPLETED, then=Value("")),
            When(control=Control.PAUSED, then=Value("resume")),
            When(Exists(tasks.filter(needs_review=True)), then=Value("retry")),
            default=Coalesce(Subquery(blocking), otherwise),
        )
    )
