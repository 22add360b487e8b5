"""JSON columns keep the digits of numbers."""

from django.db import migrations

from orchestration.core.db.fields import ExactJSONField


class Migration(migrations.Migration):
    dependencies = [("planner", "0002_retention_and_erasure")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField("plan", "stored_steps", ExactJSONField(default=list)),
            ],
        ),
    ]
