"""A negotiation as core sees it: its disposition, its "why" and its incidents."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db.models import CharField, Exists, OuterRef, Q, Value
from django.db.models.functions import Cast
from django.template.loader import render_to_string
from django.urls import reverse

from orchestration.core.inbox import incidents
from orchestration.core.models import Incident, Job
from orchestration.core.subjects import (
    ABSENT,
    Decision,
    Resolution,
    SubjectKind,
    Whereabouts,
    Why,
)
from orchestration.negotiations import explaining, facts, resolutions, selectors, tasks
from orchestration.negotiations.models import Message, Negotiation, Task
from orchestration.negotiations.tree import State

PANEL_MESSAGES = 12


class NegotiationKind(SubjectKind):
    name = "negotiation"
    view_permission = "negotiations.view_negotiation"

    def lock(self, subject_id: str) -> None:
        selectors.lock(subject_id)

    def url(self, subject_id: str) -> str:
        return reverse("admin:negotiations_negotiation_change", args=[subject_id])

    def whereabouts(self, subject_id: str, strand: str) -> Whereabouts | None:
        negotiation = selectors.find_negotiation(subject_id)
        unfinished = tasks.open_in(negotiation, strand) if strand else not negotiation.is_over
        return Whereabouts(negotiation.account.owner, strand) if unfinished else None

    def adrift(self, subject_id: str | None = None) -> Iterable[tuple[str, str]]:
        """The tree's strand has no name. Each open sub-task is a strand named for its queue."""
        unfinished = [state for state in State if state is not State.COMPLETED]
        negotiations = Negotiation.objects.filter(state__in=unfinished)
        queued = Task.objects.filter(status=Task.Status.QUEUED)
        if subject_id:
            negotiations = negotiations.filter(pk=subject_id)
            queued = queued.filter(negotiation=int(subject_id))
        trees = negotiations.filter(self._unheld("pk", Value(""))).values_list("pk", Value(""))
        strands = queued.filter(self._unheld("negotiation", OuterRef("queue")))
        found = [*trees, *strands.values_list("negotiation", "queue")]
        return [(str(pk), strand) for pk, strand in found]

    def _unheld(self, id_field: str, strand: Any) -> Q:
        its = Q(
            subject_type=self.name, subject_id=Cast(OuterRef(id_field), CharField()), strand=strand
        )
        return ~Exists(Job.objects.filter(its)) & ~Exists(incidents.all_open().filter(its))

    def why(self, subject_id: str) -> Why:
        return explaining.explain(selectors.find_negotiation(subject_id))

    def resolutions(self, incident: Incident) -> Sequence[Resolution]:
        return resolutions.offered(selectors.find_negotiation(incident.subject_id), incident)

    def resolve(self, incident: Incident, decision: Decision) -> None:
        with selectors.changing(incident.subject_id) as negotiation:
            resolutions.carry_out(negotiation, incident, decision)

    def editable(self, incident: Incident) -> Mapping[str, Any]:
        task = tasks.open_in(selectors.find_negotiation(incident.subject_id), incident.strand)
        return dict.fromkeys(task.progress.get("unpriced", []) if task else [], ABSENT)

    def panel(self, subject_id: str) -> str:
        negotiation = selectors.find_negotiation(subject_id)
        said = [*facts.said_in(negotiation.referred_from), *facts.said_in(negotiation)]
        said += negotiation.messages.filter(status=Message.Status.DRAFT)
        context = {
            "negotiation": negotiation,
            "said": said[-PANEL_MESSAGES:],
            "earlier": max(len(said) - PANEL_MESSAGES, 0),
        }
        return render_to_string("negotiations/panel.html", context)
