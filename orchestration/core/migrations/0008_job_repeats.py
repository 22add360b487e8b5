from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0007_timed_pauses"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="repeats",
            field=models.PositiveSmallIntegerField(db_default=0, default=0),
        ),
    ]
