"""Finds and erases the runs that were made for a person, or that name them."""

from collections.abc import Sequence

from django.db.models import QuerySet
from django.db.models.functions import Coalesce

from orchestration.core import erased_keys
from orchestration.core.actors import Actor
from orchestration.core.models import Effect, Subject
from orchestration.core.people import audit
from orchestration.core.privacy import erasure, payloads
from orchestration.core.privacy.erasure import Holding, Person, Place, unfinished_for
from workflows import pruning, runs
from workflows.engine import saving
from workflows.engine.store import Batch
from workflows.models import Firing, HistoryEntry, Run, Strand, Version, WebhookDelivery

RUN_FIELDS = ("input", "output", "ending", "label", "last_error", "stopping", "webhook")
HISTORY_FIELDS = ("text", "detail")
STRAND_FIELDS = ("name", "given", "vars", "results", "failures", "output", "cursor", "last_error")


class Family(Holding):
    """A root run with its descendants."""

    def __init__(self, root_id: int, *, is_theirs: bool) -> None:
        run = runs.find_run(root_id)
        self.root_id, self.is_theirs, self.subject = root_id, is_theirs, run.subject
        whose = "was made for them" if is_theirs else "names them, so all of its data goes"
        first = "It is cancelled first." if is_theirs else "It must end first."
        self.summary = f"{run} of {run.version.workflow} {whose}."
        self.summary += f" {first}" * (not run.is_finished)

    def lock(self) -> None:
        Batch().lock_runs([self.root_id])

    def parts(self) -> Sequence[Subject]:
        return [run.subject for run in pruning.families([self.root_id]).only("pk")]

    def end(self, actor: Actor) -> None:
        batch = Batch(actor)
        trunk = batch.lock(self.root_id)
        # Cancelling one that is undoing its writes would leave them standing.
        if self.is_theirs and not (trunk.run.is_finished or trunk.run.stopping):
            audit.record(
                "run.cancel_requested", subject=self.subject, actor=actor, reason=erasure.REASON
            )
            runs.cancel(trunk, erasure.REASON)
            saving.save(batch)

    def obstacle(self) -> str:
        if not pruning.families([self.root_id]).filter(finished_at=None).exists():
            return ""
        if self.is_theirs:
            return "It ends once its calls have settled."
        return "It also does other work, so it is left to end, unless you cancel it."

    def erase(self, actor: Actor) -> None:
        pruning.empty([self.root_id], payloads.ERASED)
        if self.is_theirs:
            parts = self.parts()
            own = tuple(f"{part}, " for part in parts)  # the keys of steps that have no `key`
            writes = Effect.objects.filter(erasure.any_of(parts)).select_for_update().order_by("pk")
            erased_keys.erase_effect_keys(each for each in writes if not each.key.startswith(own))


def find(person: Person) -> None:
    """A run is theirs if its input names them, other than in a list, where others are too."""
    listed = Run.objects.filter(root=None, unlisted=False)
    traces = person.traces()
    for run in listed.filter(pk__in=traces.search(listed, "input")).only("input").order_by("pk"):
        if traces.are_in(run.input, lists=False):
            person.add(Family(run.pk, is_theirs=True))

    for owed_id, is_theirs in unfinished_for(person.handles, "run").items():
        person.add(Family(int(owed_id), is_theirs=is_theirs))

    traces = person.traces(links=True)
    named = {
        *traces.search(Run.objects.all(), *RUN_FIELDS),
        *traces.search(HistoryEntry.objects.all(), *HISTORY_FIELDS, give="run"),
        *traces.search(Strand.objects.all(), *STRAND_FIELDS, give="run"),
    }
    roots = Run.objects.filter(pk__anyof=named).values(root_or_self=Coalesce("root", "pk"))
    for root_id in listed.filter(pk__in=roots).order_by("pk").values_list("pk", flat=True):
        person.add(Family(root_id, is_theirs=False))


PLACES = (
    Place(
        "workflow versions",
        lambda: Version.objects.filter(workflow__unlisted=False),
        ["source"],
        is_kept=True,
    ),
    Place("schedules' firings", Firing.objects.all, ["detail"]),
    Place(
        "webhook deliveries",
        WebhookDelivery.objects.all,
        ["body", "facts", "detail", "sender_id"],
        QuerySet.delete,
    ),
)
