from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="placement",
            name="is_running",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="placement",
            name="is_traceable",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="placement",
            name="refusal",
            field=models.TextField(blank=True),
        ),
        migrations.AlterField(
            model_name="placement",
            name="client_id",
            field=models.CharField(max_length=32),
        ),
        migrations.AddConstraint(
            model_name="placement",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "not_placed"), _negated=True),
                fields=("client_id",),
                name="one_use_of_a_client_id",
            ),
        ),
    ]
