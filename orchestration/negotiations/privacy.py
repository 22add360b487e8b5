"""Prunes old negotiations, and erases a contact so that no account writes to them again."""

from collections.abc import Collection, Sequence
from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from orchestration.core import erased_keys
from orchestration.core.actors import Actor
from orchestration.core.errors import Refused
from orchestration.core.inbox import incidents
from orchestration.core.models import Effect, Subject
from orchestration.core.privacy import erasure, payloads
from orchestration.core.privacy.erasure import Holding, Person, Place
from orchestration.core.privacy.retention import Rule
from orchestration.negotiations import lifecycle, selectors
from orchestration.negotiations.models import (
    Account,
    Contact,
    Inventory,
    Message,
    Negotiation,
    Offer,
    Playbook,
    Ruling,
    Task,
    Template,
)
from orchestration.negotiations.steam import ids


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


class Friend(Holding):
    def __init__(self, steam_id: str) -> None:
        self.steam_id, self.contact = steam_id, selectors.known_contact(steam_id)
        self.subject = self.contact.subject if self.contact else Subject("contact", "unknown")
        theirs = self._negotiations()
        if self.contact is None:
            held = "This Steam ID is no contact of ours."
        elif self.contact.is_erased:
            held = f"Contact {self.contact.pk} was erased before."
        else:
            messages = Message.objects.filter(negotiation__in=theirs).count()
            held = f"The contact {self.contact}. Negotiations: {theirs.count():,}. "
            held += f"Messages: {messages:,}."
            held += (
                " The open one is closed first." if theirs.filter(ended_at=None).exists() else ""
            )
        self.summary = f"{held} They stay opted out for good."

    def _negotiations(self) -> QuerySet[Negotiation]:
        return Negotiation.objects.filter(contact=self.contact.pk if self.contact else 0)

    def lock(self) -> None:
        self.contact = selectors.lock_contact(self.steam_id)
        self.subject = self.contact.subject

    def parts(self) -> Sequence[Subject]:
        return [negotiation.subject for negotiation in self._negotiations()]

    def end(self, actor: Actor) -> None:
        assert self.contact is not None
        lifecycle.opt_out(self.contact, actor, erasure.REASON)
        # One that names a strand is about a write in doubt, which a person must settle.
        for incident in incidents.all_open().filter(erasure.any_of(self.parts()), strand=""):
            incidents.close(incident, "withdrawn", actor=actor, note=erasure.REASON)

    def obstacle(self) -> str:
        queued = Task.objects.filter(negotiation__in=self._negotiations(), status="queued")
        return "A write is still being settled." if queued.exists() else ""

    def erase(self, actor: Actor) -> None:
        contact, theirs = self.contact, self._negotiations()
        assert contact is not None
        empty(list(theirs.values_list("pk", flat=True)), payloads.ERASED)
        Offer.objects.filter(negotiation__in=theirs).delete()
        Inventory.objects.filter(steam_id=self.steam_id).delete()
        theirs.update(language="", language_from="")
        contact.steam_id_hash = erased_keys.created(selectors.OPT_OUTS)(self.steam_id)
        contact.steam_id = f"erased-{contact.pk}"
        contact.name = contact.language = contact.referrer = ""
        contact.save()


def find(person: Person) -> None:
    if not person.contact:
        return
    steam_id = ids.steam_id(person.contact)
    if Account.objects.filter(steam_id=steam_id).exists():
        raise Refused("own_account", f"{steam_id} is one of our own accounts.")
    friend = Friend(steam_id)
    person.identifiers.add(steam_id)
    if friend.contact and friend.contact.name:
        person.names.add(friend.contact.name)
    person.add(friend)


def _its_negotiation(row: Message | Ruling | Offer | Task) -> Subject:
    return Subject("negotiation", str(row.negotiation_id))


PLACES = (
    Place(
        "negotiations' messages",
        lambda: Message.objects.exclude(status=Message.Status.QUEUED),
        ["text", "notice", "unwanted_because"],
        owner=_its_negotiation,
    ),
    Place(
        "messages on their way to other contacts",
        lambda: Message.objects.filter(status=Message.Status.QUEUED),
        ["text", "notice"],
        owner=_its_negotiation,
        obstacle="They must first be sent or dropped, as a resend may not differ.",
    ),
    Place("decisions", Ruling.objects.all, ["trail"], owner=_its_negotiation),
    Place("offers", Offer.objects.all, ["summary", "unknown_state"], owner=_its_negotiation),
    Place("tasks", Task.objects.all, ["error", "attempts", "held_because"], owner=_its_negotiation),
    Place("endings", Negotiation.objects.all, ["ending"], owner=lambda each: each.subject),
    Place("contacts", Contact.objects.all, ["name", "referrer", "doubtful_stop"]),
    Place("message templates", Template.objects.all, ["text"], is_kept=True),
    Place("playbooks", Playbook.objects.all, ["settings"], is_kept=True),
)
