"""Adds deciders, votes, stand-ins, private teams, token scopes and what signing in needs."""

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import orchestration.core.db.fields


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0012_operations"),
        ("knox", "0009_extend_authtoken_field"),
    ]

    operations = [
        migrations.CreateModel(
            name="CacheEntry",
            fields=[
                ("cache_key", models.CharField(max_length=255, primary_key=True, serialize=False)),
                ("value", models.TextField()),
                ("expires", models.DateTimeField(db_index=True)),
            ],
            options={
                "db_table": "core_cache",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SecondFactorSecret",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sealed_secret", models.TextField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="TokenScopes",
            fields=[
                (
                    "token",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="scopes",
                        serialize=False,
                        to="knox.authtoken",
                    ),
                ),
                ("names", models.TextField()),
            ],
            options={
                "verbose_name_plural": "token scopes",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Vote",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("values", orchestration.core.db.fields.OrderedJSONField(default=dict)),
                ("note", models.TextField(blank=True)),
            ],
            options={
                "ordering": ["at", "id"],
                "default_permissions": (),
            },
        ),
        migrations.RemoveConstraint(
            model_name="incident",
            name="incident_kind",
        ),
        migrations.AddField(
            model_name="alert",
            name="work_team",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="core.team",
            ),
        ),
        migrations.AddField(
            model_name="incident",
            name="away",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="incident",
            name="deciders",
            field=models.ManyToManyField(related_name="+", to="core.team"),
        ),
        migrations.AddField(
            model_name="incident",
            name="form",
            field=orchestration.core.db.fields.OrderedJSONField(null=True),
        ),
        migrations.AddField(
            model_name="incident",
            name="quorum",
            field=models.PositiveSmallIntegerField(db_default=1, default=1),
        ),
        migrations.AddField(
            model_name="incident",
            name="work_team",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="core.team",
            ),
        ),
        migrations.AddField(
            model_name="team",
            name="is_private",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="user",
            name="away_until",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="user",
            name="sso_subject",
            field=models.CharField(blank=True, max_length=800, null=True, unique=True),
        ),
        migrations.AddField(
            model_name="user",
            name="stand_in",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="time_zone",
            field=models.CharField(blank=True, db_default="", default="", max_length=64),
        ),
        migrations.AlterField(
            model_name="incident",
            name="kind",
            field=models.CharField(
                choices=[
                    ("blocked", "Blocked"),
                    ("needs_review", "Needs review"),
                    ("approval", "Approval"),
                    ("unknown_outcome", "Unknown outcome"),
                    ("escalation", "Escalation"),
                    ("stall", "Stall"),
                    ("question", "Question"),
                    ("task", "Task"),
                ],
                max_length=20,
            ),
        ),
        migrations.AddConstraint(
            model_name="incident",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "kind__in",
                        [
                            "blocked",
                            "needs_review",
                            "approval",
                            "unknown_outcome",
                            "escalation",
                            "stall",
                            "question",
                            "task",
                        ],
                    )
                ),
                name="incident_kind",
            ),
        ),
        migrations.AddField(
            model_name="vote",
            name="incident",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="votes",
                to="core.incident",
            ),
        ),
        migrations.AddField(
            model_name="vote",
            name="user",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(fields=("incident", "user"), name="one_vote_each"),
        ),
    ]
