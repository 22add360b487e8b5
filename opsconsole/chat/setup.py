"""Sets up and removes a chat app and its teams' channels, and says what is wrong with them."""

import re
import secrets
from collections.abc import Iterator

from django.conf import settings
from django.db import transaction
from django.db.models import Q

from opsconsole.chat import outgoing, polling, services
from opsconsole.chat.gateway import Post
from opsconsole.chat.models import Channel, ChatApp, Service
from orchestration.core.actors import Actor
from orchestration.core.crypto import encryption
from orchestration.core.errors import Invalid, NotFound
from orchestration.core.inbox import incidents
from orchestration.core.models import Connection, IncidentKind, Job, Subject, Team
from orchestration.core.outbound import connection_settings
from orchestration.core.people import audit
from orchestration.core.queue import jobs

PERMISSION = "chat.change_chatapp"
_TOKENS = {
    Service.SLACK: (r"xoxb-[\w-]{1,250}", "A Slack bot token starts with xoxb-."),
    Service.TELEGRAM: (r"[0-9]{1,20}:[\w-]{1,200}", "A Telegram token looks like 123456:ABC-DEF."),
}
_CHAT_IDS = {
    Service.SLACK: (r"[CG][A-Z0-9]{2,30}", "Give the channel's id, like C0123ABCD, not its name."),
    Service.TELEGRAM: (r"-?[0-9]{1,19}", "Give the chat's number. Send /id there to learn it."),
}


def _require(pattern: tuple[str, str], text: str) -> str:
    if not re.fullmatch(pattern[0], text.strip(), re.ASCII):
        raise Invalid("invalid", pattern[1])
    return text.strip()


def add_app(
    *,
    service: str,
    token: str,
    actor: Actor,
    signing_secret: str = "",
    polls: bool = False,
    url: str = "",
    allow_private: bool = False,
    proxy: str = "",
) -> ChatApp:
    """Nothing is saved unless the service takes the token. The same bot keeps its links."""
    actor.require(PERMISSION)
    app = ChatApp(service=service, polls=polls, allow_private=allow_private)
    app.sealed_token = encryption.seal(_require(_TOKENS[Service(service)], token))
    if secret := _secret_for(app, signing_secret.strip()):
        app.sealed_secret = encryption.seal(secret)
    url = url or services.GATEWAYS[service].usual_url
    route = Connection(name=service, url=url, allow_private=allow_private, proxy=proxy)
    connection_settings.settle(route, connection_settings.Secrets())
    app.url, app.proxy = route.url.rstrip("/"), route.proxy
    bot_id, name = services.gateway_of(app).start(services.our_url(service))
    app.bot_id, app.bot_name = bot_id[:100], name[:200]
    with transaction.atomic():
        ChatApp.objects.filter(pk=service).exclude(bot_id=app.bot_id).delete()
        app.save()
        audit.record("chat.set_up", subject=app.subject, actor=actor, after=app.bot_name)
        if polls:
            jobs.enqueue(polling.POLL, subject=app.subject)
    return app


def _secret_for(app: ChatApp, given: str) -> str:
    if app.service == Service.SLACK:
        if app.polls or not given:
            raise Invalid("invalid", "Slack needs its signing secret, and cannot be polled.")
        return given
    if not (app.polls or settings.OPSCONSOLE_URL.startswith("https://")):
        detail = "A webhook needs OPSCONSOLE_URL to be a public https address. Or let it poll."
        raise Invalid("no_public_address", detail)
    return "" if app.polls else secrets.token_urlsafe(32)


@transaction.atomic
def remove_app(*, service: str, actor: Actor) -> None:
    """Its links and channels go with it."""
    actor.require(PERMISSION)
    app = services.find_app(service)
    audit.record("chat.removed", subject=app.subject, actor=actor, before=app.bot_name)
    app.delete()


def set_channel(*, service: str, team: Team, chat_id: str, actor: Actor) -> Channel:
    """A greeting proves that the bot may post there. Approvals that are open are then posted."""
    actor.require(PERMISSION)
    app = services.find_app(service)
    chat_id, gateway = _require(_CHAT_IDS[Service(service)], chat_id), services.gateway_of(app)
    gateway.require(gateway.post(chat_id, Post(f"Approvals for {team} will be posted here.")))
    with transaction.atomic():
        channel, _ = app.channels.update_or_create(team=team, defaults={"chat_id": chat_id})
        subject = Subject("team", team.slug)
        audit.record("team.channel_set", subject=subject, actor=actor, after=f"{app} {chat_id}")
        theirs = incidents.all_open().filter(Q(team=team) | Q(deciders=team))
        for incident in theirs.filter(kind=IncidentKind.APPROVAL).only("kind").order_by("pk"):
            outgoing.follow(incident)
    return channel


@transaction.atomic
def remove_channel(*, service: str, team: Team, actor: Actor) -> None:
    actor.require(PERMISSION)
    app = services.find_app(service)
    if not app.channels.filter(team=team).delete()[0]:
        raise NotFound("unknown_channel", f"{team} has no channel in {app}.")
    audit.record(
        "team.channel_removed", subject=Subject("team", team.slug), actor=actor, before=app
    )


def problems() -> Iterator[str]:
    for app in ChatApp.objects.filter(polls=True):
        is_polled = Job.objects.filter(kind=polling.POLL, **app.subject.columns).exists()
        if app.trouble or not is_polled:
            yield f"{app} is not being polled. {app.trouble} Run `chat add telegram --poll`."
