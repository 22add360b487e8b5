"""Fetches a Telegram bot's updates by long polling, for a console that has no public address."""

from datetime import timedelta

from django.utils import timezone

from opsconsole.chat import incoming, services, telegram
from opsconsole.chat.gateway import SECONDS
from opsconsole.chat.models import ChatApp
from orchestration.core.models import Job
from orchestration.core.outcomes import Outcome
from orchestration.core.queue.handlers import Call, Done, Handler, Later, Next, Reply

POLL = "chat.poll"
FAILURES_BEFORE_ALERT = 5
_BREATH, _LONGEST_PAUSE = timedelta(seconds=0.2), timedelta(minutes=1)


def _turn(job: Job, reply: Reply | None) -> Next:
    polling = ChatApp.objects.filter(pk=job.subject_id, polls=True)
    if (app := polling.select_for_update(no_key=True).first()) is None:
        return Done()
    if reply is None:
        return Call(telegram.Telegram(app).poll, telegram.POLL_SECONDS + SECONDS, app.bot_id)
    pause = _BREATH
    if reply.ticket == app.bot_id:  # or else another bot has been set up meanwhile
        pause = _take(app, reply.outcome) if reply.outcome.ok else _fail(app, reply.outcome)
        app.save(update_fields=["offset", "failed_polls", "trouble"])
    return Later(timezone.now() + pause)


def _take(app: ChatApp, outcome: Outcome) -> timedelta:
    """The next poll's offset is what confirms these, so they are stored first."""
    updates = outcome.result["result"]
    for update in filter(None, map(telegram.read_update, updates)):
        incoming.store(app, update)
    # With none left to confirm it starts anew, since after a quiet week the ids can jump back.
    app.offset = max((each["update_id"] + 1 for each in updates), default=0)
    app.failed_polls, app.trouble = 0, ""
    return _BREATH


def _fail(app: ChatApp, outcome: Outcome) -> timedelta:
    app.failed_polls, app.trouble = app.failed_polls + 1, outcome.detail
    if app.failed_polls == FAILURES_BEFORE_ALERT:
        services.alert("Telegram's messages are not being fetched", outcome.detail)
    growing = min(timedelta(seconds=5 * app.failed_polls), _LONGEST_PAUSE)
    return max(growing, outcome.retry_after or growing)


def _give_up(job: Job, problem: str) -> None:
    ChatApp.objects.filter(pk=job.subject_id).update(trouble=problem)
    advice = "Run `chat add telegram --poll` to start it again."
    services.alert("Telegram's messages are no longer fetched", f"{problem} {advice}")


HANDLER = Handler(POLL, "escalation", _turn, give_up=_give_up)
