from orchestration.core.inbox import incidents
from orchestration.core.people import teams
from orchestration.core.queue.handlers import Done, Handler
from tests.toy_app.models import Parcel


def _send(job, reply):
    parcel = Parcel.objects.select_for_update().get(pk=job.subject_id)
    if parcel.kilos > 30:
        incidents.open_incident(
            kind="blocked",
            subject=parcel.subject,
            code="too_heavy",
            cause="It is too heavy for the post.",
            next_action="Take it yourself.",
            team=teams.administrators(),
        )
    else:
        Parcel.objects.filter(pk=parcel.pk).update(is_sent=True)
    return Done()


SEND = Handler("parcel.send", "orchestration", _send)
