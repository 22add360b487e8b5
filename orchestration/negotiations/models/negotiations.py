"""Contacts, and our negotiations with them."""

from enum import StrEnum
from typing import TYPE_CHECKING, Any

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django_fsm import ConcurrentTransitionMixin, FSMField, transition

from orchestration.core.models import Subject, User
from orchestration.negotiations.models.accounts import Account, Contact, Inventory
from orchestration.negotiations.rules import Base, Objective, Source, State
from orchestration.negotiations.speech.templates import LANGUAGES
from orchestration.negotiations.terms import Terms


class Outcome(models.TextChoices):
    TRADED = "traded", "Traded"
    GIFTED = "gifted", "Gifted"
    REDIRECTED = "redirected", "Redirected"
    UNANSWERED = "unanswered", "Unanswered"
    OPTED_OUT = "opted_out", "Opted out"
    REMOVED = "removed", "Removed"
    NO_DEAL = "no_deal", "No deal"


class Control(models.TextChoices):
    AUTOMATIC = "automatic", "Automatic"
    PAUSED = "paused", "Paused"
    TAKEN_OVER = "taken_over", "Taken over"


def choices(names: type[StrEnum]) -> list[tuple[str, str]]:
    return [(each.value, each.replace("_", " ").capitalize()) for each in names]


_TALKING = ["initiating", "awaiting_reply", "replying"]


class Negotiation(ConcurrentTransitionMixin, models.Model):
    contact = models.ForeignKey(Contact, models.PROTECT, related_name="negotiations")
    account = models.ForeignKey(Account, models.PROTECT, related_name="negotiations")
    source = models.CharField(max_length=20, choices=choices(Source))
    referred_from = models.ForeignKey("self", models.PROTECT, null=True, related_name="handovers")
    started_at = models.DateTimeField(default=timezone.now)

    state = FSMField(max_length=20, choices=choices(State), default="initiating", protected=True)
    objective = models.CharField(max_length=30, choices=choices(Objective), blank=True)
    control = models.CharField(max_length=20, choices=Control, default=Control.AUTOMATIC)
    steered_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    active_at = models.DateTimeField(default=timezone.now)  # idleness runs from here

    outcome = models.CharField(max_length=20, choices=Outcome, blank=True)
    ending = models.TextField(blank=True)
    ended_at = models.DateTimeField(null=True)
    pruned_at = models.DateTimeField(null=True)  # its data is gone, by retention or erasure
    friend_removed = models.BooleanField(default=False)

    language = models.CharField(max_length=3, blank=True)
    language_from = models.CharField(max_length=10, blank=True)  # empty while it needs a check
    theirs = models.ForeignKey(Inventory, models.SET_NULL, null=True, related_name="+")
    ours = models.ForeignKey(Inventory, models.SET_NULL, null=True, related_name="+")
    # Since the last check of their inventory began:
    stale = models.BooleanField(default=False)
    offers_changed = models.BooleanField(default=False)

    bases = models.CharField(max_length=10, choices=choices(Base), default=Base.UNCHECKED.value)
    base = models.ForeignKey(Account, models.PROTECT, null=True, related_name="+")
    redirected = models.BooleanField(default=False)

    news = models.PositiveIntegerField(default=0)  # counts their messages and offer changes
    answered = models.PositiveIntegerField(null=True)  # the news that has had its answer
    burst_began_at = models.DateTimeField(null=True)
    consultations = models.PositiveIntegerField(default=0)
    spoke_at = models.DateTimeField(null=True)
    follow_ups_sent = models.PositiveSmallIntegerField(default=0)
    removal_scheduled = models.BooleanField(default=False)
    removal_due = models.BooleanField(default=False)

    calls = models.PositiveIntegerField(default=0)  # numbers its outside calls
    turn_at = models.DateTimeField(null=True)  # its place in the account's line
    under_way = models.BooleanField(default=False)

    class Meta:
        default_permissions = ["view"]
        permissions = [
            ("start_negotiation", "Can start negotiations and import contacts"),
            ("steer_negotiation", "Can pause, take over and close negotiations"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["contact"], condition=~Q(state="completed"), name="one_open_per_contact"
            ),
            models.CheckConstraint(
                condition=Q(state="completed", outcome__in=Outcome.values)
                | Q(state__in=[*_TALKING, "removing"], outcome=""),
                name="negotiation_state",
            ),
        ]
        indexes = [
            models.Index(fields=["state", "active_at"], name="negotiation_by_state"),
            models.Index(
                fields=["ended_at", "id"], condition=Q(pruned_at=None), name="negotiation_prunable"
            ),
            models.Index(
                fields=["account", "under_way", "turn_at"],
                condition=Q(turn_at__isnull=False),
                name="negotiation_in_line",
            ),
        ]

    def __str__(self) -> str:
        return f"Negotiation {self.pk}"

    if TYPE_CHECKING:  # django-fsm's mixin hides their types

        def __init__(self, **fields: Any) -> None: ...

        def save(self, *args: Any, **kwargs: Any) -> None: ...

    def get_absolute_url(self) -> str:
        return reverse("admin:negotiations_negotiation_change", args=[self.pk])

    @transition(state, source=["initiating", "replying"], target="awaiting_reply")
    def await_reply(self) -> None: ...

    @transition(state, source=["initiating", "awaiting_reply"], target="replying")
    def owe_reply(self) -> None: ...

    @transition(state, source=_TALKING, target="removing")
    def begin_removal(self) -> None: ...

    @transition(state, source=[*_TALKING, "removing"], target="completed")
    def complete(self) -> None: ...

    @property
    def subject(self) -> Subject:
        return Subject("negotiation", str(self.pk))

    @property
    def terms(self) -> Terms:
        return self.account.playbook.terms

    @property
    def is_talking(self) -> bool:
        return self.state in _TALKING

    @property
    def is_over(self) -> bool:
        return bool(self.state == State.COMPLETED)

    @property
    def language_in_words(self) -> str:
        origin = {"messages": "from their messages", "profile": "from their profile"}
        name = LANGUAGES.get(self.language, self.language)
        return f"{name}, {origin.get(self.language_from, 'for now')}"

    @property
    def digest(self) -> str:
        """Changes with each piece of news, so that an answer to an older one can be refused."""
        return f"{self.pk}-{self.news}"
