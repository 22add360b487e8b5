from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0006_broadcast_events"),
    ]

    operations = [
        migrations.AddField(
            model_name="hold",
            name="until",
            field=models.DateTimeField(null=True),
        ),
    ]
