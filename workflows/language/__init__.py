"""The workflow file format. Nothing here touches the database."""
