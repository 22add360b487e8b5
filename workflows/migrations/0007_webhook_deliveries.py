import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import orchestration.core.db.fields


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0006_failures_and_webhook_facts"),
    ]

    operations = [
        migrations.AddField(
            model_name="trigger",
            name="old_secret_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="trigger",
            name="sealed_old_secret",
            field=models.TextField(blank=True),
        ),
        migrations.CreateModel(
            name="WebhookDelivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "received_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("started", "Started"),
                            ("posted", "Posted"),
                            ("repeat", "Repeat"),
                            ("ignored", "Ignored"),
                            ("answered", "Answered"),
                            ("kept", "Kept"),
                            ("dismissed", "Dismissed"),
                            ("refused", "Refused"),
                        ],
                        max_length=10,
                    ),
                ),
                ("detail", models.TextField(blank=True)),
                ("size", models.PositiveIntegerField(default=0)),
                ("sender_id", models.CharField(blank=True, max_length=255)),
                ("digest", models.CharField(blank=True, max_length=64)),
                ("event_id", models.BigIntegerField(null=True)),
                ("body", orchestration.core.db.fields.OrderedJSONField(null=True)),
                ("facts", orchestration.core.db.fields.ExactJSONField(null=True)),
                ("is_readable", models.BooleanField(default=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="workflows.run",
                    ),
                ),
                (
                    "trigger",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="deliveries",
                        to="workflows.trigger",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "webhook deliveries",
                "default_permissions": (),
                "indexes": [
                    models.Index(fields=["trigger", "id"], name="delivery_by_trigger"),
                    models.Index(fields=["trigger", "outcome", "id"], name="delivery_by_outcome"),
                ],
            },
        ),
    ]
