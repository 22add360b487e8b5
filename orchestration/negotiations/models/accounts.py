"""Our Steam accounts, with the playbooks, templates, gateways and markets that they use."""

from functools import cached_property

from django.db import models
from django.urls import reverse

from orchestration.core.models import Connection, Subject, Team
from orchestration.negotiations.terms import Terms

DEFAULT_PLAYBOOK = "default"


class Playbook(models.Model):
    name = models.SlugField(max_length=50, unique=True)
    settings = models.JSONField()

    class Meta:
        ordering = ["name"]
        default_permissions = ["view", "change"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("admin:negotiations_playbook_change", args=[self.name])

    @property
    def subject(self) -> Subject:
        return Subject("playbook", self.name)

    @cached_property
    def terms(self) -> Terms:
        return Terms.model_validate(self.settings)


class Template(models.Model):
    """A playbook's own wording, in place of the shipped one."""

    playbook = models.ForeignKey(Playbook, models.CASCADE, related_name="templates")
    name = models.CharField(max_length=60)
    language = models.CharField(max_length=3)
    text = models.TextField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["playbook", "name", "language"], name="one_wording")
        ]

    def __str__(self) -> str:
        return f"{self.name} ({self.language})"


class Account(models.Model):
    """One of our own Steam accounts. Its gateway holds the login."""

    name = models.SlugField(max_length=50, unique=True)
    steam_id = models.CharField(max_length=17, unique=True)
    owner = models.ForeignKey(Team, models.PROTECT, related_name="+")
    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="accounts")
    gateway = models.ForeignKey(Connection, models.PROTECT, related_name="+")
    market = models.ForeignKey(Connection, models.PROTECT, related_name="+")
    is_base = models.BooleanField(default=False)
    sealed_secret = models.TextField()  # signs its gateway's webhooks

    recent_decisions = models.JSONField(default=list)  # as POSIX times
    sent_on = models.DateField(null=True)
    sent_that_day = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["name"]
        default_permissions = ["view", "add", "change"]

    def __str__(self) -> str:
        return self.name

    @property
    def subject(self) -> Subject:
        return Subject("account", self.name)

    @property
    def events_path(self) -> str:
        return reverse("account-events", args=[self.name])


class Contact(models.Model):
    """A person on Steam. Its row is the lock for all of that person's negotiations."""

    steam_id = models.CharField(max_length=17, unique=True)
    name = models.CharField(max_length=100, blank=True)
    language = models.CharField(max_length=3, blank=True)  # from their profile
    referrer = models.CharField(max_length=100, blank=True)  # the redirect record
    opted_out_at = models.DateTimeField(null=True)
    # While this is set, no account writes to them: a person must say if those words mean stop.
    stop_doubted_at = models.DateTimeField(null=True, db_index=True)
    doubtful_stop = models.TextField(blank=True)
    # Once they are erased, this keyed hash is all that still knows them.
    steam_id_hash = models.CharField(max_length=64, null=True, unique=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return "An erased contact" if self.is_erased else self.name or self.steam_id

    @property
    def is_erased(self) -> bool:
        return self.steam_id_hash is not None

    @property
    def subject(self) -> Subject:
        return Subject("contact", str(self.pk))


class Inventory(models.Model):
    """What one Steam account held when it was last read. It counts only what can be traded."""

    steam_id = models.CharField(max_length=17)
    game = models.PositiveIntegerField()
    read_at = models.DateTimeField()
    outdated = models.BooleanField(default=False)  # an offer has changed since
    private = models.BooleanField(default=False)
    lines = models.JSONField(default=list)  # {name, amount, is_case, price}, dearest first
    items = models.PositiveBigIntegerField(default=0)
    cases = models.PositiveBigIntegerField(default=0)
    # Of the items that have a price, so each is only a floor while `has_gaps`.
    cases_value = models.DecimalField(max_digits=14, decimal_places=2, default=0)
    value = models.DecimalField(max_digits=14, decimal_places=2, default=0)
    untradable = models.PositiveBigIntegerField(default=0)
    unlisted = models.PositiveBigIntegerField(default=0)  # counted by Steam, but not shown

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["steam_id", "game"], name="one_inventory")]

    def __str__(self) -> str:
        return f"Inventory {self.pk}"

    @property
    def unpriced(self) -> list[str]:
        return [line["name"] for line in self.lines if line["price"] is None]

    @property
    def has_gaps(self) -> bool:
        return bool(self.unlisted or self.unpriced)


class Price(models.Model):
    game = models.PositiveIntegerField()
    name = models.CharField(max_length=300)
    market = models.DecimalField(max_digits=12, decimal_places=2, null=True)
    asked_at = models.DateTimeField(null=True)
    # Used while the market has no price.
    by_hand = models.DecimalField(max_digits=12, decimal_places=2, null=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["game", "name"], name="one_price")]

    def __str__(self) -> str:
        return self.name
