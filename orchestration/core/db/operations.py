"""A migration operation that makes a JSON column keep the order of its keys."""

from typing import Any

from django.db import migrations


def keep_key_order(table: str, *columns: str) -> migrations.RunPython:
    """Turns jsonb columns into json with one rewrite of the table. SQLite needs no change."""

    def retype(to: str) -> Any:
        def run(apps: Any, editor: Any) -> None:
            if editor.connection.vendor == "postgresql":
                changes = ", ".join(f'ALTER COLUMN "{name}" TYPE {to}' for name in columns)
                editor.execute(f'ALTER TABLE "{table}" {changes}')

        return run

    return migrations.RunPython(retype("json"), retype("jsonb"))
