"""Other databases, through SQLAlchemy Core: the `sql.query` and `sql.execute` actions."""
