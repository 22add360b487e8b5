"""The Slack app and the Telegram bot, the accounts linked to them, and messages on their way."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from orchestration.core.models import Incident, Subject, Team, User


class Service(models.TextChoices):
    SLACK = "slack", "Slack"
    TELEGRAM = "telegram", "Telegram"


class ChatApp(models.Model):
    service = models.CharField(max_length=10, choices=Service, primary_key=True)
    url = models.CharField(max_length=500)
    allow_private = models.BooleanField(default=False)
    proxy = models.CharField(max_length=500, blank=True)
    sealed_token = models.TextField()
    sealed_secret = models.TextField(blank=True)  # by which its requests to us are known
    bot_id = models.CharField(max_length=100)
    bot_name = models.CharField(max_length=200)

    polls = models.BooleanField(default=False)
    offset = models.BigIntegerField(default=0)  # of the next update to ask for
    failed_polls = models.PositiveIntegerField(default=0)  # in a row
    trouble = models.TextField(blank=True)  # with the latest poll

    class Meta:
        default_permissions = ["view", "change"]
        ordering = ["service"]

    def __str__(self) -> str:
        return self.get_service_display()

    @property
    def subject(self) -> Subject:
        return Subject("chat", self.service)


class Channel(models.Model):
    """Where a team's approvals are posted."""

    app = models.ForeignKey(ChatApp, models.CASCADE, related_name="channels")
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    chat_id = models.CharField(max_length=100)

    class Meta:
        default_permissions = ()
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["app", "team"], name="one_channel")]

    def __str__(self) -> str:
        return f"{self.team}: {self.chat_id}"


class ChatAccount(models.Model):
    app = models.ForeignKey(ChatApp, models.CASCADE, related_name="accounts")
    account_id = models.CharField(max_length=100)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    linked_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["app", "account_id"], name="one_account")]

    def __str__(self) -> str:
        return f"The {Service(self.app_id).label} account {self.account_id}"


class LinkCode(models.Model):
    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    digest = models.CharField(max_length=64, db_index=True)
    expires_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"The link code of {self.user}"


class ReceivedUpdate(models.Model):
    """A message or a press. Its row outlasts its data, so that a second delivery does nothing."""

    app = models.ForeignKey(ChatApp, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=200)
    received_at = models.DateTimeField(default=timezone.now, db_index=True)
    data = models.JSONField(null=True)  # until it is dealt with

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["app", "key"], name="one_update")]
        indexes = [
            models.Index(
                fields=["app", "id"], condition=Q(data__isnull=False), name="update_waiting"
            )
        ]

    def __str__(self) -> str:
        return f"Update {self.key}"


class OutgoingMessage(models.Model):
    class Kind(models.TextChoices):
        REPLY = "reply"
        NOTE = "note"  # to whoever pressed a button, and nobody else
        APPROVAL = "approval"  # it is written when it is sent, and edited as its incident changes

    app = models.ForeignKey(ChatApp, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=10, choices=Kind)
    queue = models.CharField(max_length=120)  # its messages leave in order, one at a time
    chat_id = models.CharField(max_length=100)
    recipient = models.CharField(max_length=200, blank=True)  # of a note
    text = models.TextField(blank=True)  # until it is sent
    incident = models.ForeignKey(Incident, models.CASCADE, null=True, related_name="+")
    # What an approval's buttons carry, or what the parts of one reply share.
    token = models.CharField(max_length=32, db_index=True)
    message_id = models.CharField(max_length=100, blank=True)  # the service's, once it is posted

    revision = models.PositiveIntegerField(default=0)
    due_since = models.DateTimeField(null=True, default=timezone.now)  # null when nothing is due
    not_before = models.DateTimeField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(
                fields=["queue", "id"], condition=Q(due_since__isnull=False), name="message_due"
            )
        ]

    def __str__(self) -> str:
        return f"Chat message {self.pk}"
