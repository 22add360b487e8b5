"""OpenAPI files: reading their operations, and the `api` action that calls one."""
