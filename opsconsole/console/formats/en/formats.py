"""A time is always followed by the name of its zone."""

DATETIME_FORMAT = "Y-m-d H:i:s T"
