"""The arguments of the `api` action, and telling it and `http` from an app's own actions."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from orchestration.core.actions import Action
from orchestration.core.outbound.http_arguments import (
    Accepted,
    Headers,
    Pages,
    Read,
    Save,
    SoftErrorSetting,
    StepArguments,
)


class ApiArguments(BaseModel):
    model_config = ConfigDict(extra="forbid")

    connection: str
    operation: str = Field(description="Its id in the connection's OpenAPI file.")
    params: dict[str, Any] = Field({}, description="For the path, the query and the headers.")
    body: Any = None
    headers: Headers = {}
    accept: Accepted = []
    save: Save = False
    read: Read = False
    soft_errors: SoftErrorSetting = []
    pages: Pages | None = Field(None, description="Reads every page of a list.")


def is_api(action: Action | None) -> bool:
    """Not by its name, which an app may have taken."""
    return action is not None and action.arguments is ApiArguments


def speaks_http(action: Action | None) -> bool:
    return action is not None and action.arguments in (StepArguments, ApiArguments)
