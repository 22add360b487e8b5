"""Mails a link that resets a password. A worker sends it, so a reply's time gives nothing away."""

import time
import uuid

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from orchestration.core.actions import Invocation
from orchestration.core.actors import ENGINE
from orchestration.core.errors import Refused
from orchestration.core.inbox import alerts
from orchestration.core.models import ConnectionType, Job, User
from orchestration.core.outbound import connections
from orchestration.core.outbound.mail.action import SEND
from orchestration.core.outcomes import Outcome
from orchestration.core.people import audit, teams, users
from orchestration.core.queue import jobs
from orchestration.core.queue.handlers import Call, Done, Handler, Next, Reply

MAIL = "user.mail_reset"
SECONDS = 30
_TEXT = """Someone asked to reset the password of the user {user} at {site}.

To choose a new one, open this link within an hour. It works once.

{link}

If that was not you, do nothing. Your password stays as it is.
"""


def request_for(user: User) -> None:
    audit.record("user.reset_requested", subject=users.as_subject(user), actor=ENGINE)
    jobs.enqueue(MAIL, subject=users.as_subject(user))


def _call_for(user: User) -> Call:
    server = connections.find_connection(settings.OPSCONSOLE_MAIL_CONNECTION)
    if server.type != ConnectionType.MAIL:
        raise Refused("not_mail", f"{server} is not a mail server.")
    token = default_token_generator.make_token(user)
    path = reverse("password_reset_confirm", args=[urlsafe_base64_encode(b"%d" % user.pk), token])
    mail = SEND.check(
        {
            "connection": server.name,
            "from": settings.OPSCONSOLE_MAIL_FROM,
            "to": user.email,
            "subject": "Reset your opsconsole password",
            "text": _TEXT.format(user=user, site=settings.OPSCONSOLE_URL, link=alerts.link(path)),
        }
    )

    def send() -> Outcome:
        key = uuid.uuid4().hex
        return SEND.perform(Invocation(mail, ENGINE, time.monotonic() + SECONDS, key, server))

    return Call(send, SECONDS)


def _turn(job: Job, reply: Reply | None) -> Next:
    """One try, since the person is waiting, and can ask again."""
    if reply is None:
        try:
            return _call_for(User.objects.get(pk=job.subject_id))
        except Refused as refusal:
            _give_up(job, refusal.detail)
    elif reply and not reply.outcome.ok:
        _give_up(job, reply.outcome.detail)
    return Done()


def _give_up(job: Job, problem: str) -> None:
    alerts.raise_alert(
        topic="password-reset",
        team=teams.administrators(),
        title="A password reset could not be mailed",
        body=f"{problem}\nCheck OPSCONSOLE_MAIL_CONNECTION and OPSCONSOLE_MAIL_FROM.",
    )


HANDLER = Handler(MAIL, "escalation", _turn, give_up=_give_up)
