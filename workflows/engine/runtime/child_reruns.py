"""Refuses to rerun a child run on a newer version if a renamed step might repeat its write."""

from orchestration.core.errors import Refused
from orchestration.core.models import Effect, EffectState
from workflows.engine.runtime import reuse
from workflows.language.steps.call import Call, requests
from workflows.models import Run, Version


def first_names(version: Version, lineage: str, root: Run) -> dict[str, str]:
    """The names under which its steps wrote before. Raises Refused if a write might come again."""
    earlier = (
        Run.objects.filter(version__workflow=version.workflow_id, lineage=lineage)
        .exclude(root__in=reuse.forerunners(root))  # a restart matches those writes itself
        .order_by("pk")
    )
    if (last := earlier.last()) is None:
        return {}
    now = {step.id: step for _, step in version.definition.every_step()}
    before = {step.id: step for _, step in last.version.definition.every_step()}
    added = [
        name
        for name, step in now.items()
        if name not in before and isinstance(step, Call)
        if any(each.writes for each in requests.candidates(step))
    ]
    standing = Effect.objects.filter(
        subject_type="run",
        subject_id__anyof=[str(pk) for pk in earlier.values_list("pk", flat=True)],
        state=EffectState.APPLIED,
    )
    for name in sorted(before.keys() - now.keys()) if added else ():
        start_of_key = f"{lineage}, {last.first_names.get(name, name)} (visit "
        if standing.filter(key__startswith=start_of_key).exists():
            raise Refused(
                "step_missing",
                f"An earlier run of {version.workflow} made a write at “{name}”, which is gone, "
                f"and “{added[0]}” might send it again. Give that step its old name.",
            )
    return {name: first for name, first in last.first_names.items() if name in now}
