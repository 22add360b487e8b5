"""Gives drafts the owner that their text names."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("builder", "0002_retention_and_erasure"),
    ]

    operations = [
        migrations.AddField(
            model_name="draft",
            name="owner",
            field=models.CharField(blank=True, db_default="", default="", max_length=100),
        ),
    ]
