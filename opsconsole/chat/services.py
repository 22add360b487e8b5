"""Picks the code that speaks to a chat app's service, and reports trouble with one."""

from django.urls import reverse

from opsconsole.chat.gateway import Gateway
from opsconsole.chat.models import ChatApp, Service
from opsconsole.chat.slack import Slack
from opsconsole.chat.telegram import Telegram
from orchestration.core.errors import NotFound
from orchestration.core.inbox import alerts
from orchestration.core.models import Team
from orchestration.core.people import teams

GATEWAYS: dict[str, type[Gateway]] = {Service.SLACK: Slack, Service.TELEGRAM: Telegram}


def find_app(service: str) -> ChatApp:
    if app := ChatApp.objects.filter(pk=service).first():
        return app
    raise NotFound("unknown_chat_app", "That chat app is not set up. See `chat add`.")


def gateway_of(app: ChatApp) -> Gateway:
    return GATEWAYS[app.service](app)


def our_url(service: str) -> str:
    return alerts.link(reverse("chat-updates", args=[service]))


def alert(title: str, problem: str, team: Team | None = None) -> None:
    team = team or teams.administrators()
    body = f"{problem}\nApprovals can still be decided in the console.\n{alerts.link('/')}"
    alerts.raise_alert(topic=f"chat:{team.pk}:{title}"[:100], team=team, title=title, body=body)
