from django.db import migrations

from orchestration.core.db.fields import ExactJSONField, OrderedJSONField


class Migration(migrations.Migration):
    dependencies = [("workflows", "0005_exact_numbers")]

    operations = [
        migrations.AddField("strand", "failures", OrderedJSONField(default=dict)),
        migrations.AddField("run", "webhook", ExactJSONField(null=True)),
    ]
