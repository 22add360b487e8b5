"""Decides which files a run may open. Child runs share those of their root."""

from collections.abc import Mapping
from typing import Any

from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid
from orchestration.core.files import references, store
from orchestration.core.models import Subject
from workflows.language.inputs import is_file_field
from workflows.models import Run

# A webhook, a poll or a chat runs as someone who did not choose its input, so an id in that input
# must not reach that person's files.
_CHOSEN_BY_ACTOR = ("api", "console", "command", "schedule", "demo")


def user_of(run: Run) -> Subject:
    return Subject("run", str(run.root_id or run.pk))


def user_and_trust(run_id: str) -> tuple[Subject, bool]:
    """As `SubjectKind.file_user`."""
    root_id = Run.objects.values_list("root", flat=True).get(pk=run_id) or int(run_id)
    channel, acts_as = Run.objects.values_list("started_through", "acts_as").get(pk=root_id)
    return Subject("run", str(root_id)), channel in _CHOSEN_BY_ACTOR and acts_as is None


def admit(
    schema: Mapping[str, Any] | None, input: dict[str, Any], actor: Actor
) -> tuple[dict[str, Any], list[str]]:
    """The input, with each `format: file` field described truly, and the files that it may open."""
    ids = set(references.ids_in(input)) if actor.channel in _CHOSEN_BY_ACTOR else set()
    found = {each.pk: each.reference for each in store.readable(ids, actor)}
    return _described(schema, input, "input", found), list(found)


def admit_values(form: Mapping[str, Any], values: dict[str, Any], actor: Actor) -> dict[str, Any]:
    """As `admit`, for a person's answers."""
    readable = store.readable(set(references.ids_in(values)), actor)
    return dict(_described(form, values, "values", {each.pk: each.reference for each in readable}))


def _described(schema: Any, value: Any, path: str, found: dict[str, Any]) -> Any:
    if not isinstance(schema, Mapping) or value is None:
        return value
    if is_file_field(schema):
        file_id = value.get("file") if isinstance(value, dict) else value
        if isinstance(file_id, str) and file_id in found:
            return found[file_id]
        if path.startswith("values"):
            fault = "must be a file that was uploaded, and that you may read"
            raise Invalid("bad_values", f"{path} {fault}.", faults={path: fault})
        fault = "must be a file that was uploaded, and that whoever starts the run may read"
        detail = f"The input does not fit the workflow. {path} {fault}."
        raise Invalid("bad_input", detail, faults={path: fault})
    if isinstance(value, list) and "items" in schema:
        return [
            _described(schema["items"], each, f"{path}.{at}", found)
            for at, each in enumerate(value)
        ]
    if isinstance(value, dict) and (fields := schema.get("properties")):
        return {
            name: _described(fields.get(name), each, f"{path}.{name}", found)
            for name, each in value.items()
        }
    return value


def share_reused(result: Any, maker: Subject, run: Run) -> None:
    """A write that another run made is not sent again, so this run needs its reply's files."""
    if maker.type == "run" and (ids := list(references.ids_in(result))):
        theirs = store.used_by(user_and_trust(maker.id)[0]).filter(pk__in=ids[:100])
        store.share(theirs.values_list("pk", flat=True), user_of(run))
