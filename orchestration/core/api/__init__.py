"""The REST API's shared classes, and core's own routes."""
