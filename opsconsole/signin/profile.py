"""Each user's own page: their time zone, stand-in, second factor and chat accounts."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse, QueryDict
from django.urls import reverse

from opsconsole.chat import accounts
from opsconsole.chat.models import ChatAccount, ChatApp
from opsconsole.signin import second_factor
from orchestration.core.actors import Actor
from orchestration.core.admin.base import Dialog, Form, Pages, posted
from orchestration.core.inbound.form_keys import ResultPage
from orchestration.core.inbox import stand_ins
from orchestration.core.models import User
from orchestration.core.people import users
from orchestration.core.util.periods import zone_names


class ZoneForm(Form):
    time_zone = forms.ChoiceField(choices=lambda: [(each, each) for each in sorted(zone_names())])


class AwayForm(Form):
    stand_in = forms.ModelChoiceField(User.objects.none(), label="Stand-in", empty_label="Choose…")
    last_day = forms.DateField(label="Your last day away", widget=forms.DateInput({"type": "date"}))

    def __init__(self, data: QueryDict | None, user: User) -> None:
        super().__init__(data)
        others = User.objects.filter(is_active=True, is_staff=True).exclude(pk=user.pk)
        self.fields["stand_in"].queryset = others.order_by("username")  # type: ignore[attr-defined]


def _dialogs(request: HttpRequest, user: User, data: QueryDict | None) -> dict[str, Dialog]:
    def zone(given: dict[str, Any], actor: Actor) -> str:
        User.objects.filter(pk=user.pk).update(**given)
        return f"Times are now shown as in {given['time_zone']}."

    def away(given: dict[str, Any], actor: Actor) -> str:
        until = stand_ins.end_of(given["last_day"], user)
        return stand_ins.go_away(person=user, stand_in=given["stand_in"], until=until, actor=actor)

    def back(given: dict[str, Any], actor: Actor) -> str:
        return stand_ins.come_back(person=user, actor=actor)

    def link(given: dict[str, Any], actor: Actor) -> HttpResponse:
        details = {"title": "Link a chat account", "minutes": accounts.CODE_MINUTES}
        return ResultPage(request, "chat/code.html", details, accounts.new_code(user))

    def unlink(given: dict[str, Any], actor: Actor) -> str:
        accounts.unlink(user=user, actor=actor)
        return "Your chat accounts are unlinked."

    offers: list[tuple[Callable[..., Any], str, str, Form, object]] = [
        (zone, "Change the zone", "", ZoneForm(data, initial={"time_zone": str(user.zone)}), True),
        (
            away,
            "Name a stand-in",
            "They get your incidents until then, as far as their own roles and teams allow.",
            AwayForm(data, user),
            user.has_perm("core.triage_incident"),
        ),
        (back, "I am back", "What your stand-in still has returns.", Form(data), user.is_away),
        (
            link,
            "Get a code",
            "Whoever sends the code to the bot acts as you there, so give it to nobody.",
            Form(data),
            users.roles_of(user) and ChatApp.objects.exists(),
        ),
        (
            unlink,
            "Unlink",
            "Your chat accounts can no longer act as you.",
            Form(data),
            ChatAccount.objects.filter(user=user).exists(),
        ),
    ]
    return {
        perform.__name__: Dialog(
            label=label,
            text=text,
            url=reverse("profile_act", args=[perform.__name__]),
            permission="",
            form=form,
            perform=perform,
            own_page=perform is zone,  # it lists hundreds
        )
        for perform, label, text, form, is_offered in offers
        if is_offered
    }


def page(request: HttpRequest, action: str = "") -> HttpResponse:
    user, pages = request.user, admin.site.get_model_admin(User)
    assert isinstance(user, User) and isinstance(pages, Pages)
    dialogs = _dialogs(request, user, posted(request) if action else None)
    if action:
        return pages.choose(request, list(dialogs.values()), reverse("profile"))
    cards = {"zone": ["zone"], "away": ["away", "back"], "chat": ["link", "unlink"]}
    return pages.page(
        request,
        "console/profile.html",
        "Your settings",
        offered={
            card: [dialogs[name] for name in names if name in dialogs]
            for card, names in cards.items()
        },
        roles=users.roles_of(user),
        has_second_factor=second_factor.has_one(user),
        chat_accounts=ChatAccount.objects.filter(user=user),
    )
