from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("core", "0005_exact_numbers")]

    operations = [migrations.AddField("event", "broadcast", models.BooleanField(default=False))]
