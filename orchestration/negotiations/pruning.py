"""Prunes what was said and decided in negotiations that ended long ago."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from orchestration.core.models import Effect
from orchestration.core.privacy import payloads
from orchestration.core.privacy.retention import Rule
from orchestration.negotiations.models import (
    Contact,
    Inventory,
    Message,
    Negotiation,
    Offer,
    Ruling,
    Task,
)


def empty(ids: Collection[int], notice: str = payloads.PRUNED) -> None:
    """Their contacts are locked. Offers' states stay, so that a late rollback is still news."""
    theirs = payloads.of("negotiation", ids)
    payloads.empty(theirs, notice)
    Effect.objects.filter(theirs).update(result=None, fingerprint="")  # each key was one task's own
    for model in (Message, Ruling, Task):
        model._default_manager.filter(negotiation__in=ids).delete()
    Offer.objects.filter(negotiation__in=ids).update(summary="", unknown_state="")
    Negotiation.objects.filter(pk__in=ids).update(
        ending=notice, theirs=None, pruned_at=timezone.now()
    )
    unpruned = Negotiation.objects.filter(contact=OuterRef("pk"), pruned_at=None)
    done_with = _contacts_of(ids).filter(~Exists(unpruned))
    Inventory.objects.filter(steam_id__in=done_with.values("steam_id")).delete()


def _contacts_of(ids: Collection[int]) -> QuerySet[Contact]:
    return Contact.objects.filter(pk__in=Negotiation.objects.filter(pk__in=ids).values("contact"))


def _needed(before: datetime) -> Q:
    """One that was handed over lends its messages to the next, for as long as that is open."""
    handovers = Negotiation.objects.filter(referred_from=OuterRef("pk"), ended_at=None)
    queued = Task.objects.filter(negotiation=OuterRef("pk"), status=Task.Status.QUEUED)
    return payloads.in_use("negotiation", before) | Q(Exists(handovers)) | Q(Exists(queued))


RULE = Rule(
    name="negotiations",
    old=lambda before: Negotiation.objects.filter(ended_at__lt=before, pruned_at=None),
    needed=_needed,
    order="ended_at",
    prune=empty,
    locks=_contacts_of,
)


def _empty_doubtful_stops(ids: Collection[int]) -> None:
    Contact.objects.filter(pk__in=ids).update(doubtful_stop=payloads.PRUNED)


# The doubt itself stays. A contact with a negotiation has an open incident, which needs the words.
DOUBTFUL_STOPS = Rule(
    name="doubtful stops",
    old=lambda before: Contact.objects.filter(stop_doubted_at__lt=before).exclude(
        doubtful_stop=payloads.PRUNED
    ),
    needed=lambda before: Q(Exists(Negotiation.objects.filter(contact=OuterRef("pk")))),
    order="stop_doubted_at",
    prune=_empty_doubtful_stops,
)
