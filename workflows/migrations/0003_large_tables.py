import contextlib

from django.db import DatabaseError, migrations, models, transaction
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def index_labels(apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    """Search works without the index, so a server that lacks pg_trgm is no reason to fail."""
    if editor.connection.vendor == "postgresql":
        with contextlib.suppress(DatabaseError), transaction.atomic():
            editor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
            editor.execute(
                "CREATE INDEX run_by_label ON workflows_run USING gin (UPPER(label) gin_trgm_ops)"
            )


def drop_index(apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    editor.execute("DROP INDEX IF EXISTS run_by_label")


class Migration(migrations.Migration):
    dependencies = [("workflows", "0002_unlisted")]

    operations = [
        migrations.RunPython(index_labels, drop_index),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(unlisted=False),
                fields=["status", "started_at"],
                name="run_charted",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(finished_at=None),
                fields=["version", "status", "parent"],
                name="run_unfinished",
            ),
        ),
    ]
