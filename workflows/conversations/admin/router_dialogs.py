"""What staff can do from a router's pages."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse

from orchestration.core.actors import Actor
from orchestration.core.admin.base import Dialog, Form
from orchestration.core.errors import Invalid, Refused, read
from workflows.conversations import files, flows, routers, sessions
from workflows.conversations.admin import router_forms as shapes
from workflows.conversations.models import Router
from workflows.conversations.routers import Draft
from workflows.conversations.spec import Flow, RouterSpec

Given = dict[str, Any]
SHIPPED = "event"


def _flow(given: Given) -> Given:
    return {name: given[name] for name in Flow.model_fields}


def adding(data: QueryDict | None = None) -> list[Dialog]:
    def create(spec: RouterSpec, actor: Actor) -> HttpResponse:
        if Router.objects.filter(name=spec.name).exists():
            raise Refused("exists", f"There is already a router named {spec.name}.")
        return redirect(routers.publish(spec=spec, actor=actor))

    def new(given: Given, actor: Actor) -> HttpResponse:
        draft = {"name": given["router"], "owner": given["owner"]}
        return create(read(RouterSpec, draft | {"flows": {given["name"]: _flow(given)}}), actor)

    def text(given: Given, actor: Actor) -> HttpResponse:
        return create(files.read_router(given["source"]), actor)

    def shipped(given: Given, actor: Actor) -> HttpResponse:
        return redirect(routers.install(name=SHIPPED, actor=actor))

    offers: list[tuple[Any, str, str, Form]] = [
        (
            new,
            "New router",
            "It starts with one flow. You can add more.",
            shapes.NewRouterForm(data),
        ),
        (text, "From a file", "Paste the file's text.", shapes.SourceForm(data)),
    ]
    if not Router.objects.filter(name=SHIPPED).exists():
        about = (
            "Adds a router for a conference site, with workflows for tickets, sponsors and agendas."
        )
        offers.append((shipped, "Add the example", about, Form(data)))
    return [
        Dialog(
            label=label,
            confirm="Add",
            text=about,
            url=reverse("admin:conversations_router_add", args=[perform.__name__]),
            permission=routers.CHANGE,
            form=form,
            tone="primary" if perform is new else "plain",
            perform=perform,
        )
        for perform, label, about, form in offers
    ]


class Editing:
    def __init__(self, router: Router, data: QueryDict | None = None) -> None:
        self.router, self.data = router, data
        self.draft = router.spec.model_dump(mode="json")

    def named(self, action: str) -> list[Dialog]:
        kind, _, which = action.partition("-")
        if kind in ("flow", "unflow") and (not which or which in self.draft["flows"]):
            return self.of_flow(which or None)
        numbers = [str(n) for n in range(len(self.draft["information"]["answers"]))]
        if kind in ("answer", "unanswer") and (not which or which in numbers):
            return self.of_answer(int(which) if which else None)
        return [*self.trials(), self.settings(), self.examples(), self.as_text()]

    def trials(self) -> list[Dialog]:
        def begin(rehearsal: bool, given: Given, actor: Actor) -> HttpResponse:
            return redirect(sessions.open_trial(self.router, rehearsal=rehearsal, actor=actor))

        offers = [
            ("try", "Try it", "You chat as a visitor, and its workflows run for real.", False),
            ("rehearse", "Try the routing only", "No run starts, and nobody is called.", True),
        ]
        return [
            Dialog(
                label=label,
                confirm="Start chatting",
                text=text,
                url=self._url(action),
                permission=flows.SEND,
                form=Form(self.data),
                tone="plain" if rehearsal else "primary",
                perform=partial(begin, rehearsal),
            )
            for action, label, text, rehearsal in offers
        ]

    def settings(self) -> Dialog:
        def change(given: Given, draft: Draft) -> None:
            draft["thresholds"] = {name: given.pop(name) for name in draft["thresholds"]}
            draft.update(given)

        initial = self.draft | self.draft["thresholds"]
        return self._edit("settings", "Settings", shapes.SettingsForm, initial, change)

    def examples(self) -> Dialog:
        def change(given: Given, draft: Draft) -> None:
            draft["information"]["examples"] = given.pop("information")
            draft.update(given)

        initial = self.draft | {"information": self.draft["information"]["examples"]}
        return self._edit("examples", "Edit examples", shapes.ExamplesForm, initial, change)

    def as_text(self) -> Dialog:
        def change(given: Given, draft: Draft) -> None:
            draft.update(files.read_router(given["source"]).model_dump(mode="json"))
            if draft["name"] != self.router.name:
                raise Invalid("renamed", "A router's name cannot change. Add a new one instead.")

        # Shown only on its own page, because a large router's text is slow to make.
        initial = {"source": partial(routers.export, self.router)}
        return self._edit("text", "Edit as text", shapes.SourceForm, initial, change, own_page=True)

    def of_flow(self, name: str | None) -> list[Dialog]:
        def change(given: Given, draft: Draft) -> None:
            if name is None and given["name"] in draft["flows"]:
                raise Refused("exists", f"There is already a flow named {given['name']}.")
            draft["flows"][name or given["name"]] = _flow(given)

        if name is None:
            return [self._edit("flow", "Add a flow", shapes.FlowForm, {}, change)]
        edit = self._edit(
            f"flow-{name}", "Edit", shapes.FlowForm, self.draft["flows"][name], change
        )
        del edit.form.fields["name"]
        remove = self._edit(
            f"unflow-{name}",
            "Remove",
            shapes.EditForm,
            {},
            lambda given, draft: draft["flows"].pop(name),
        )
        return [edit, remove] if len(self.draft["flows"]) > 1 else [edit]

    def of_answer(self, number: int | None) -> list[Dialog]:
        def change(given: Given | None, draft: Draft) -> None:
            answers = draft["information"]["answers"]
            place = len(answers) if number is None else number
            answers[place : place + 1] = [{k: v or None for k, v in given.items()}] if given else []

        if number is None:
            dialogs = [self._edit("answer", "Add an answer", shapes.AnswerForm, {}, change)]
        else:
            initial = self.draft["information"]["answers"][number]
            dialogs = [
                self._edit(f"answer-{number}", "Edit", shapes.AnswerForm, initial, change),
                self._edit(f"unanswer-{number}", "Remove", shapes.EditForm, {}, change),
            ]
        offer = dialogs[0].form.fields["offer"]
        assert isinstance(offer, forms.ChoiceField)
        offer.choices = [("", "Nothing"), *((name, name) for name in self.draft["flows"])]
        return dialogs

    def _url(self, action: str) -> str:
        return reverse("admin:conversations_router_act", args=[self.router.name, action])

    def _edit(
        self,
        action: str,
        label: str,
        form: type[Form],
        initial: Given,
        change: Callable[[Given, Draft], Any],
        *,
        own_page: bool = False,
    ) -> Dialog:
        def save(given: Given, actor: Actor) -> str:
            seen = given.pop("seen")
            routers.edit(
                name=self.router.name, change=partial(change, given), actor=actor, seen=seen
            )
            return f"Saved the router {self.router}."

        removes = label == "Remove"
        return Dialog(
            label=label,
            confirm=label if removes else "Save",
            text="Its examples go with it." if removes else "",
            url=self._url(action),
            permission=routers.CHANGE,
            form=form(self.data, initial=initial | {"seen": self.router.digest}),
            tone="danger" if removes else "plain",
            perform=save,
            own_page=own_page,
        )
