"""JSON columns keep the digits of numbers, and a user's data keeps the order of its keys."""

from django.db import migrations

from orchestration.core.db.fields import ExactJSONField, OrderedJSONField
from orchestration.core.db.operations import keep_key_order


class Migration(migrations.Migration):
    dependencies = [("core", "0004_owed_erasures")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField("effect", "result", OrderedJSONField(null=True)),
                migrations.AlterField("event", "data", OrderedJSONField(null=True)),
                migrations.AlterField("incident", "evidence", ExactJSONField(default=dict)),
            ],
            database_operations=[
                keep_key_order("core_effect", "result"),
                keep_key_order("core_event", "data"),
            ],
        ),
    ]
