"""Gives each stored child run the team of its root, so that it turns private with that team."""

from django.db import migrations

_FILL = """
    UPDATE workflows_run SET caller_id = (
        SELECT owner_id FROM workflows_run AS root
        JOIN workflows_version ON workflows_version.id = root.version_id
        WHERE root.id = workflows_run.root_id
    )
    WHERE root_id IS NOT NULL
"""


class Migration(migrations.Migration):
    dependencies = [("workflows", "0012_people")]

    operations = [migrations.RunSQL(_FILL, migrations.RunSQL.noop)]
