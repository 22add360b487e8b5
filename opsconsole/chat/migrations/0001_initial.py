"""The tables of the Slack app and the Telegram bot."""

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("core", "0012_operations"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ChatApp",
            fields=[
                (
                    "service",
                    models.CharField(
                        choices=[("slack", "Slack"), ("telegram", "Telegram")],
                        max_length=10,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("url", models.CharField(max_length=500)),
                ("allow_private", models.BooleanField(default=False)),
                ("proxy", models.CharField(blank=True, max_length=500)),
                ("sealed_token", models.TextField()),
                ("sealed_secret", models.TextField(blank=True)),
                ("bot_id", models.CharField(max_length=100)),
                ("bot_name", models.CharField(max_length=200)),
                ("polls", models.BooleanField(default=False)),
                ("offset", models.BigIntegerField(default=0)),
                ("failed_polls", models.PositiveIntegerField(default=0)),
                ("trouble", models.TextField(blank=True)),
            ],
            options={
                "ordering": ["service"],
                "default_permissions": ["view", "change"],
            },
        ),
        migrations.CreateModel(
            name="LinkCode",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("digest", models.CharField(db_index=True, max_length=64)),
                ("expires_at", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ChatAccount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("account_id", models.CharField(max_length=100)),
                ("linked_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "app",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="accounts",
                        to="chat.chatapp",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("app", "account_id"), name="one_account")
                ],
            },
        ),
        migrations.CreateModel(
            name="Channel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("chat_id", models.CharField(max_length=100)),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="core.team",
                    ),
                ),
                (
                    "app",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="channels",
                        to="chat.chatapp",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("app", "team"), name="one_channel")
                ],
            },
        ),
        migrations.CreateModel(
            name="OutgoingMessage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("reply", "Reply"), ("note", "Note"), ("approval", "Approval")],
                        max_length=10,
                    ),
                ),
                ("queue", models.CharField(max_length=120)),
                ("chat_id", models.CharField(max_length=100)),
                ("recipient", models.CharField(blank=True, max_length=200)),
                ("text", models.TextField(blank=True)),
                ("token", models.CharField(db_index=True, max_length=32)),
                ("message_id", models.CharField(blank=True, max_length=100)),
                ("revision", models.PositiveIntegerField(default=0)),
                ("due_since", models.DateTimeField(default=django.utils.timezone.now, null=True)),
                ("not_before", models.DateTimeField(null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                (
                    "app",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="chat.chatapp",
                    ),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="core.incident",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(
                        condition=models.Q(("due_since__isnull", False)),
                        fields=["queue", "id"],
                        name="message_due",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="ReceivedUpdate",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=200)),
                (
                    "received_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("data", models.JSONField(null=True)),
                (
                    "app",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="chat.chatapp",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(
                        condition=models.Q(("data__isnull", False)),
                        fields=["app", "id"],
                        name="update_waiting",
                    )
                ],
                "constraints": [models.UniqueConstraint(fields=("app", "key"), name="one_update")],
            },
        ),
    ]
