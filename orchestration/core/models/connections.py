"""Connections to outside services, pauses, and the language model's settings."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from orchestration.core.db.fields import OrderedJSONField
from orchestration.core.models.base import Subject
from orchestration.core.models.people import Team, User
from orchestration.core.util.values import MAX_MESSAGE_BYTES

IN_FLIGHT = 1000  # calls at once, to a partner that has no limit of its own


class AuthKind(models.TextChoices):
    NONE = "none", "None"
    BEARER = "bearer", "Bearer token"
    BASIC = "basic", "User name and password"
    HEADER = "header", "Key in a header"
    QUERY = "query", "Key in the query"
    OAUTH = "oauth", "OAuth client credentials"
    OAUTH_CODE = "oauth-code", "OAuth, with a person who presses Connect"


class ConnectionType(models.TextChoices):
    HTTP = "http", "an HTTP service"
    MAIL = "mail", "a mail server"
    SQL = "sql", "a database"


_TYPES = {
    **dict.fromkeys(("smtp", "smtps"), ConnectionType.MAIL),
    **dict.fromkeys(("postgresql", "postgres", "mysql", "mariadb", "sqlite"), ConnectionType.SQL),
}


def type_of(url: str) -> ConnectionType:
    return _TYPES.get(url.partition(":")[0].lower(), ConnectionType.HTTP)


class Connection(models.Model):
    name = models.SlugField(
        max_length=100, unique=True, help_text="Workflows call it by this, so it cannot change."
    )
    url = models.CharField(
        "base URL",
        max_length=500,
        help_text="Starts with https://, or smtp:// for mail, or postgresql://, mysql:// or "
        "sqlite:/// for a database.",
    )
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
    header = models.CharField("header or parameter name", max_length=100, blank=True)
    token_url = models.CharField("OAuth token URL", max_length=500, blank=True)
    scope = models.CharField("OAuth scope", max_length=500, blank=True)
    sealed_secret = models.TextField(blank=True, editable=False)
    authorize_url = models.CharField("OAuth authorization URL", max_length=500, blank=True)
    client_auth = models.CharField(
        "where the client secret goes",
        max_length=10,
        choices=[("basic", "In a header"), ("body", "In the body")],
        default="basic",
    )
    token_fields = models.JSONField(default=dict, blank=True)
    connected_at = models.DateTimeField(null=True, editable=False)  # when its grant was made

    headers = models.JSONField(default=dict, blank=True)
    also_origins = models.JSONField(default=list, blank=True)
    max_reply = models.PositiveIntegerField(default=MAX_MESSAGE_BYTES)  # in bytes
    proxy = models.CharField(
        max_length=500, blank=True, help_text="Such as http://proxy:3128 or http://user@proxy:3128."
    )
    sealed_proxy_password = models.TextField(blank=True, editable=False)
    ca_certificates = models.TextField(blank=True)  # PEM, trusted in place of the system's
    sealed_client_certificate = models.TextField(blank=True, editable=False)  # PEM, with its key
    ledger_table = models.CharField(
        max_length=130,
        blank=True,
        help_text="For a database. Each write records its key there, and so happens exactly once.",
    )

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

    @property
    def type(self) -> ConnectionType:
        return type_of(self.url)


class OAuthGrant(models.Model):
    """The tokens that a person granted. They have a row of their own, since workers renew them."""

    connection = models.OneToOneField(Connection, models.CASCADE, related_name="+")
    sealed_refresh_token = models.TextField(blank=True)
    sealed_access_token = models.TextField(blank=True)
    expires_at = models.DateTimeField(null=True)
    renewing_until = models.DateTimeField(null=True)  # one worker's lease on renewing them

    class Meta:
        verbose_name = "OAuth grant"
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.connection)


class ApiDescription(models.Model):
    """The operations that were read from a connection's OpenAPI file."""

    connection = models.OneToOneField(Connection, models.CASCADE, related_name="api")
    title = models.CharField(max_length=200, blank=True)
    operations = OrderedJSONField(default=list)
    count = models.PositiveIntegerField()
    digest = models.CharField(max_length=64)  # of the operations
    imported_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.title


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
