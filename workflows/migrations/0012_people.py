"""Gives runs the token that started them, and the team of the run above them."""

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0013_people"),
        ("workflows", "0011_repairs"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="run",
            name="run_charted",
        ),
        migrations.RemoveIndex(
            model_name="run",
            name="run_unfinished",
        ),
        migrations.AddField(
            model_name="run",
            name="caller",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="core.team",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="token",
            field=models.CharField(blank=True, db_default="", default="", max_length=25),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("unlisted", False)),
                fields=["status", "started_at", "version", "caller"],
                name="run_charted",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("token", ""), _negated=True),
                fields=["token", "id"],
                name="run_by_token",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("finished_at", None)),
                fields=["version", "status", "parent", "caller"],
                name="run_unfinished",
            ),
        ),
    ]
