"""Reads every column of every table, past the models."""

from django.db import connection


def everything():
    found = {}
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names(cursor):
            cursor.execute(f'SELECT * FROM "{table}"')
            names = [column[0] for column in cursor.description]
            rows = sorted(cursor.fetchall(), key=str)
            found |= {f"{table}.{name}": [row[at] for row in rows] for at, name in enumerate(names)}
    return found


def holding(*markers):
    """The columns in which any of these appears, in any letter case."""
    return {
        column
        for column, values in everything().items()
        if any(marker.lower() in str(values).lower() for marker in markers)
    }
