"""JSON columns keep the digits of numbers, and a user's data keeps the order of its keys."""

from django.db import migrations

from orchestration.core.db.fields import ExactJSONField, OrderedJSONField
from orchestration.core.db.operations import keep_key_order


class Migration(migrations.Migration):
    dependencies = [("workflows", "0004_retention_and_erasure")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField("run", "input", OrderedJSONField(default=dict)),
                migrations.AlterField("run", "output", OrderedJSONField(null=True)),
                migrations.AlterField("run", "stopping", ExactJSONField(null=True)),
                migrations.AlterField("strand", "given", OrderedJSONField(default=dict)),
                migrations.AlterField("strand", "output", OrderedJSONField(null=True)),
                migrations.AlterField("strand", "vars", OrderedJSONField(default=dict)),
                migrations.AlterField("strand", "results", OrderedJSONField(default=dict)),
                migrations.AlterField("strand", "cursor", ExactJSONField()),
                migrations.AlterField("historyentry", "detail", ExactJSONField(default=dict)),
            ],
            database_operations=[
                keep_key_order("workflows_run", "input", "output"),
                keep_key_order("workflows_strand", "given", "output", "vars", "results"),
            ],
        ),
    ]
