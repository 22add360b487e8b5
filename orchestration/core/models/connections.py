"""Connections to outside services, pauses, and the language model's settings."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from orchestration.core.models.base import Subject
from orchestration.core.models.people import Team, User

IN_FLIGHT = 1000  # calls at once, to a partner that has no limit of its own


class AuthKind(models.TextChoices):
    NONE = "none", "None"
    BEARER = "bearer", "Bearer token"
    BASIC = "basic", "User name and password"
    HEADER = "header", "Key in a header"
    OAUTH = "oauth", "OAuth client credentials"


class Connection(models.Model):
    name = models.SlugField(
        max_length=100, unique=True, help_text="Workflows call it by this, so it cannot change."
    )
    url = models.CharField("base URL", max_length=500)
    allow_private = models.BooleanField(
        "allow private addresses",
        default=False,
        help_text="Needed for a service on this machine or your own network.",
    )
    owner = models.ForeignKey(
        Team,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        help_text="Who hears of an outage. If empty, the owner of the work that met it.",
    )

    auth = models.CharField("credentials", max_length=10, choices=AuthKind, default=AuthKind.NONE)
    username = models.CharField("user name or client id", max_length=200, blank=True)
    header = models.CharField("header name", max_length=100, blank=True)
    token_url = models.CharField("OAuth token URL", max_length=500, blank=True)
    scope = models.CharField("OAuth scope", max_length=500, blank=True)
    sealed_secret = models.TextField(blank=True, editable=False)

    # Names the app whose own calls alone may use it, so that no workflow gets round its checks.
    reserved_for = models.CharField(max_length=50, blank=True, editable=False)
    soft_errors = models.JSONField(default=list, blank=True)

    rate_limit = models.CharField(
        max_length=40, blank=True, help_text="Such as 10/s or 500/15m. Empty means no limit."
    )
    next_call_at = models.DateTimeField(null=True, editable=False)
    queue_ends_at = models.DateTimeField(null=True, editable=False)

    max_in_flight = models.PositiveIntegerField(
        "most calls at once",
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(10_000)],
        help_text=f"Over all workers. The rest wait their turn. Empty means about {IN_FLIGHT:,}.",
    )

    breaker_threshold = models.PositiveIntegerField(
        "failures in a row that open the breaker",
        default=10,
        validators=[MinValueValidator(1), MaxValueValidator(1_000_000)],
    )
    failures = models.PositiveIntegerField(default=0, editable=False)
    opened_at = models.DateTimeField(null=True, editable=False)
    # Null while open means that only a person closes the breaker.
    probe_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["name"]
        default_permissions = ["view", "add", "change"]
        permissions = [("use_connection", "Can send requests through connections")]

    def __str__(self) -> str:
        return self.name

    @property
    def subject(self) -> Subject:
        return Subject("connection", self.name)

    @property
    def in_flight_limit(self) -> int:
        return self.max_in_flight or IN_FLIGHT


class HoldsInForce(models.Manager["Hold"]):
    def get_queryset(self) -> models.QuerySet["Hold"]:
        return super().get_queryset().exclude(until__lte=timezone.now())


class Hold(models.Model):
    """A pause on outbound work: `all`, `connection:NAME`, or a scope that an app registered."""

    scope = models.CharField(max_length=150, unique=True)
    reason = models.TextField(blank=True)
    placed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    placed_at = models.DateTimeField(default=timezone.now)
    # Set when the partner itself asked for the pause, by saying when to come back.
    until = models.DateTimeField(null=True)

    objects = HoldsInForce()
    with_ended = models.Manager["Hold"]()

    class Meta:
        verbose_name = "pause"
        ordering = ["id"]
        default_permissions = ["view"]
        permissions = [("pause_work", "Can pause and resume outbound work")]

    def __str__(self) -> str:
        kind, _, name = self.scope.partition(":")
        return f"The {kind} {name}" if name else "All outbound work"


class LanguageModel(models.Model):
    """The model that work may consult. There is at most one row."""

    connection = models.ForeignKey(
        Connection,
        models.PROTECT,
        related_name="+",
        help_text="An OpenAI-compatible server. Its base URL usually ends in /v1.",
    )
    name = models.CharField("model name", max_length=200)

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_language_model")]
        default_permissions = ["view", "change"]

    def __str__(self) -> str:
        return f"{self.name} on {self.connection}"
