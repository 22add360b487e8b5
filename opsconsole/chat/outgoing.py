"""Sends replies, and keeps each approval's message in step with its incident.

A message whose answer was lost is sent again, as an alert is. A copy decides nothing twice.
"""

import logging
import secrets
import textwrap
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.db.models import F, Max, QuerySet
from django.utils import timezone

from opsconsole.chat import approvals, services
from opsconsole.chat.gateway import LONGEST_TEXT, SECONDS, Post, Update, length_of
from opsconsole.chat.models import Channel, ChatApp, OutgoingMessage
from orchestration.core.inbox import incidents
from orchestration.core.models import Incident, IncidentKind, Job, Subject
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.queue import jobs
from orchestration.core.queue.handlers import Again, Call, Done, Handler, Later, Next, Reply
from orchestration.core.queue.retry import RetryPolicy

FOLLOW, SEND = "chat.follow", "chat.send"
RETRY = RetryPolicy(attempts=8, delay=timedelta(seconds=5), within=timedelta(days=1))
Kind = OutgoingMessage.Kind
logger = logging.getLogger(__name__)


def _add(app: ChatApp, kind: str, chat_id: str, **fields: Any) -> OutgoingMessage:
    """A note has a queue of its own, since its reader is waiting, and a channel may be busy."""
    queue = f"{app.pk} {'notes ' * (kind == Kind.NOTE)}{chat_id}"
    fields.setdefault("token", secrets.token_urlsafe(15))
    message = OutgoingMessage.objects.create(
        app=app, kind=kind, queue=queue, chat_id=chat_id, **fields
    )
    jobs.enqueue(SEND, subject=Subject("chat", queue))
    return message


def _parts(text: str) -> Iterator[str]:
    part = ""
    for line in text.split("\n"):
        for piece in textwrap.wrap(line, LONGEST_TEXT // 2) or [""]:
            if length_of(part + piece) >= LONGEST_TEXT:
                yield part.strip()
                part = ""
            part += f"{piece}\n"
    yield part.strip()


def answer(app: ChatApp, update: Update, text: str) -> None:
    if update.button:
        _add(app, Kind.NOTE, update.chat_id, recipient=update.answer_to, text=text)
        return
    token = secrets.token_urlsafe(15)
    for part in filter(None, _parts(text)):
        _add(app, Kind.REPLY, update.chat_id, text=part, token=token)


def adopt(message: OutgoingMessage, message_id: str) -> None:
    """A press can name a copy whose answer we lost. From now on it is kept in step too."""
    known = OutgoingMessage.objects.filter(token=message.token, message_id=message_id)
    if not known.exists():
        same = {"incident": message.incident, "token": message.token}
        _add(message.app, Kind.APPROVAL, message.chat_id, message_id=message_id, **same)


def follow(incident: Incident, **signal: Any) -> None:
    """It only asks for a job, so that a decision never waits on a channel's queue."""
    if incident.kind == IncidentKind.APPROVAL and ChatApp.objects.exists():
        jobs.enqueue(FOLLOW, subject=incidents.as_subject(incident))


def _follow(job: Job, reply: Reply | None) -> Next:
    incident = Incident.objects.defer("evidence").get(pk=job.subject_id)
    posted = OutgoingMessage.objects.filter(incident=incident)
    posted.update(revision=F("revision") + 1, due_since=timezone.now(), attempts=0)
    for queue in sorted(set(posted.values_list("queue", flat=True))):
        jobs.enqueue(SEND, subject=Subject("chat", queue))
    theirs = Channel.objects.filter(team__in=incident.deciders.all() or [incident.team_id])
    for channel in theirs.select_related("app") if incident.is_open else ():
        if not posted.filter(app=channel.app, chat_id=channel.chat_id).exists():
            _add(channel.app, Kind.APPROVAL, channel.chat_id, incident=incident)
    return Done()


def _send(job: Job, reply: Reply | None) -> Next:
    if reply:
        _record(job, reply)
        return Again(progressed=True)
    due = _due(job)
    wait = due.aggregate(until=Max("not_before"))["until"]
    if wait and wait > timezone.now():
        return Later(wait)
    if (message := due.select_for_update().first()) is None:
        return Done()
    if message.attempts >= RETRY.attempts:
        _fail(message, "The worker stopped each time that it was being sent.")
    elif message.incident and not (message.incident.is_open or message.message_id):
        _finish(message)  # it was decided before it could be posted
    else:
        return _begin(message)
    return Again(progressed=True)


def _due(job: Job) -> QuerySet[OutgoingMessage]:
    found = OutgoingMessage.objects.filter(queue=job.subject_id, due_since__isnull=False)
    return found.order_by("pk")


def _begin(message: OutgoingMessage) -> Call:
    gateway, chat_id = services.gateway_of(message.app), message.chat_id
    message.attempts += 1
    message.save(update_fields=["attempts"])
    ticket = message.pk, message.revision
    if message.kind == Kind.NOTE:
        return Call(
            partial(gateway.note, chat_id, message.recipient, message.text), SECONDS, ticket
        )
    incident = message.incident
    post = approvals.post_for(incident, message.token) if incident else Post(message.text)
    return Call(partial(gateway.post, chat_id, post, message.message_id), SECONDS, ticket)


def _record(job: Job, reply: Reply) -> None:
    (pk, revision), outcome = reply.ticket, reply.outcome
    if (message := _due(job).select_for_update().filter(pk=pk).first()) is None:
        return
    if outcome.ok:
        message.message_id = outcome.result if message.incident_id else ""
        message.attempts = 0
        message.save(update_fields=["message_id", "attempts"])
        if message.revision == revision:  # or else its incident has changed meanwhile
            _finish(message)
    elif again_at := _next_attempt(message, outcome):
        message.not_before = again_at
        message.save(update_fields=["not_before", "attempts"])
    else:
        _fail(message, outcome.detail)


def _next_attempt(message: OutgoingMessage, outcome: Outcome) -> datetime | None:
    assert message.due_since is not None
    if outcome.retry_after is not None:  # a rate limit costs no attempt, only time
        message.attempts = max(message.attempts - 1, 0)
        at = timezone.now() + max(outcome.retry_after, timedelta(seconds=1))
        return at if at < message.due_since + RETRY.within else None
    if outcome.verdict is Verdict.PERSISTENT:
        return None
    return RETRY.next_attempt(
        attempts_made=message.attempts, began_at=message.due_since, now=timezone.now()
    )


def _finish(message: OutgoingMessage) -> None:
    OutgoingMessage.objects.filter(pk=message.pk).update(due_since=None, not_before=None, text="")


def _fail(message: OutgoingMessage, problem: str) -> None:
    _finish(message)
    if message.incident:
        title = f"An approval could not be shown in {message.app}, at {message.chat_id}"
        services.alert(title, problem, message.incident.team)
    elif message.kind == Kind.REPLY:
        # The rest could ask for a YES to a list of which a part was never seen.
        OutgoingMessage.objects.filter(token=message.token).update(due_since=None, text="")
        services.alert(f"A reply could not be sent in {message.app}", problem)
    else:  # the message itself says what was decided
        logger.warning("A press in %s could not be answered: %s", message.app, problem)


def _give_up_sending(job: Job, problem: str) -> None:
    if message := _due(job).first():
        _fail(message, problem)
        jobs.enqueue(SEND, subject=job.subject)


def _give_up_following(job: Job, problem: str) -> None:
    services.alert("An approval could not be shown in chat", problem)


HANDLERS = [
    Handler(FOLLOW, "escalation", _follow, give_up=_give_up_following),
    Handler(SEND, "escalation", _send, late_reply=_record, give_up=_give_up_sending),
]
