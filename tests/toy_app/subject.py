from django.utils.html import format_html

from orchestration.core import subjects
from orchestration.core.inbox import incidents
from orchestration.core.models import Job
from orchestration.core.people import teams
from orchestration.core.subjects import Disposition, Why
from tests.toy_app.models import Parcel


class ParcelKind(subjects.SubjectKind):
    name, view_permission = "parcel", "toy_app.view_parcel"

    def lock(self, subject_id):
        Parcel.objects.select_for_update().get(pk=subject_id)

    def url(self, subject_id):
        return "/admin/"

    def panel(self, subject_id):
        return format_html("<p>A parcel of {} kg</p>", Parcel.objects.get(pk=subject_id).kilos)

    def whereabouts(self, subject_id, strand):
        return subjects.Whereabouts(teams.administrators())

    def adrift(self, subject_id=None):
        unsent = Parcel.objects.filter(is_sent=False, **({"pk": subject_id} if subject_id else {}))
        return [
            (parcel.subject.id, "")
            for parcel in unsent
            if not Job.objects.filter(**parcel.subject.columns)
            and not incidents.open_for(parcel.subject)
        ]

    def why(self, subject_id):
        parcel = Parcel.objects.get(pk=subject_id)
        if incident := incidents.open_for(parcel.subject).first():
            return Why.of_incident(incident, Disposition.BLOCKED)
        why = Why(disposition=Disposition.FINISHED, cause="It is sent.", next_action="", owner=None)
        job = Job.objects.filter(**parcel.subject.columns).first()
        return why if parcel.is_sent else subjects.with_job_status(why, job)

    def resolutions(self, incident):
        return [subjects.RESOLVED_MANUALLY]

    def resolve(self, incident, decision):
        Parcel.objects.filter(pk=incident.subject_id).update(is_sent=True)
