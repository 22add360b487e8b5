"""Every console page, form and list action, as every kind of person."""

import re
from copy import deepcopy

import pytest
from django.contrib import admin
from django.core.files import File
from django.urls import NoReverseMatch, reverse

from orchestration.core.models import StoredAnswer, StoredFile, User
from tests.site import filling, people
from tests.site.walking import (
    SECRET,
    Page,
    asked,
    crawl,
    door,
    every_route,
    match,
    shows_markup,
    text_of,
    undone,
)
from workflows.builder.models import Draft

OPEN = "/|/admin/logout/|/admin/login/.*"
IN_SESSION = ["django_session"]  # where the key of a second factor waits to be confirmed
CACHE = "core_cache"  # where the dashboard keeps a pinned answer for a minute
# These only look, or are sent back as they came.
CHANGES_NOTHING = (
    r"workflows_workflow_check|builder_draft_(simulate|step|settings)"
    r"|.*_changelist|.*_(event|alert|failure|schedule)_change"
)


def unlinked():
    """Django's own pages, which it serves whether or not anything links to them."""
    yield from ("/", "/admin/core/", "/admin/nothing/at/all", "/admin/r/1/1/", "/api/v1/docs/")
    for name in ("login", "logout", "jsi18n", "autocomplete", "search", "password_change_done"):
        yield reverse(f"admin:{name}")
    yield from (
        reverse("admin:password_change"),
        reverse("admin:auth_user_password_change", args=[1]),
    )
    yield reverse("admin:orders_order_approve_many", args=[1])
    yield reverse("form-result", args=[StoredAnswer.objects.get(key="form:sent").pk])
    yield Draft.objects.first().url("preview")  # the builder's script asks it
    yield reverse("admin:core_connection_connect", args=["partner"])
    yield reverse("admin:core_connection_callback")
    for name in (
        "mfa_authenticate",
        "mfa_index",
        "password_reset",
        "sso",
        "openid_connect_callback",
    ):
        yield reverse(name)
    for name in ("mfa_view_recovery_codes", "mfa_generate_recovery_codes", "mfa_deactivate_totp"):
        yield reverse(name)
    yield reverse("password_reset_confirm", args=["MQ", "stale"])
    for model in admin.site._registry.keys() - {StoredFile}:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        row = model._default_manager.values_list("pk", flat=True).first()
        yield reverse(f"{name}_changelist")
        for view in ("add", "history", "delete", "change"):
            try:
                url = reverse(f"{name}_{view}", args=[] if view == "add" else [row])
            except NoReverseMatch:
                continue
            if "object_id" in match(url).kwargs or view == "add":
                yield from (url, url.removesuffix("change/"))


def was_let_in(response):
    to_login = response.status_code == 302 and response.url.startswith(reverse("admin:login"))
    return response.status_code < 400 and not to_login


def faults_of_looking(name, client, urls, partners):
    refused, offered = set(), {}
    for url in urls:
        with undone(*partners) as changes:
            response = client.get(url)
        if set(changes) - {CACHE} and not (
            door(url) == "mfa_activate_totp" and changes == IN_SESSION
        ):
            yield f"{name}: GET {url} changed {changes}"
        if response.status_code >= 500:
            yield f"{name}: GET {url} gave {response.status_code}"
        if shows_markup(response):
            yield f"{name}: {url} does not keep text as text"
        if name in ("roleless", "stranger", "integration") and "alert(1)" in text_of(response):
            yield f"{name}: {url} shows work"
        if name == "outsider" and SECRET in text_of(response).replace(url, ""):
            yield f"{url} tells an outsider of private work"
        if response.status_code == 200 and name not in people.who_sees(door(url)):
            yield f"{name} may not see {url}"
        if (
            name in ("stranger", "integration")
            and was_let_in(response)
            and not re.fullmatch(OPEN, url)
        ):
            yield f"{name} is let in at {url}"
        if response.status_code == 200:
            # The audit log links to whatever an entry is about.
            links = [] if "auditentry" in url else Page(url, text_of(response)).links
            offered |= dict.fromkeys(links, url)
        elif not was_let_in(response):
            refused.add(url)
    for url in refused & offered.keys():
        yield f"{offered[url]} shows {name} a link to {url}, which is refused"


def faults_of_posting(forms, clients, partners):
    """A form that works for nobody would prove nothing, so it must work for all who may."""
    changers = {filling.deed_of(form): set() for form in forms}
    for form in forms:
        with undone(*partners) as changes:
            clients["admin"].get(form.url.partition("?")[0], asked(form.url) | form.data)
        if changes:
            yield f"GET {form.url} with its form's fields changed {changes}"
        for name, client in clients.items():
            cookies = deepcopy(client.cookies)
            with undone(*partners) as changes:
                if isinstance(upload := form.data.get("file"), File):
                    upload.seek(0)
                response = client.post(form.url, form.data)
            client.cookies = cookies  # a new session was rolled back with the rest
            if response.status_code >= 500 or shows_markup(response):
                yield f"{name}: POST {form.url} gave {response.status_code}, or markup"
            if set(changes) - {"django_session"}:
                changers[filling.deed_of(form)].add(name)
    for deed, names in changers.items():
        allowed = people.who_does(deed) - {"integration"}
        if names != allowed and (names or not re.fullmatch(CHANGES_NOTHING, deed)):
            yield f"{deed} is for {sorted(allowed)}, and worked for {sorted(names)}"


@pytest.mark.slow
@pytest.mark.once(on="sqlite")
@pytest.mark.timeout(900)
def test_every_page_as_everyone(everything, staff, partner, talks):
    clients, partners = people.browsers(staff), (partner, talks.steam)
    StoredAnswer.objects.create(user=User.objects.get(username="admin"), key="form:sent")
    with undone(*partners) as changes:
        pages = crawl(clients["admin"])
    faults = [f"Following links changed {changes}"] * (set(changes) != {CACHE, *IN_SESSION})
    faults += [
        f"{url} gave {page.response.status_code}, or markup"
        for url, page in pages.items()
        if page.response.status_code >= 400 or shows_markup(page.response)
    ]
    urls = {door(url): url for url in [*unlinked(), *reversed(pages)]}
    urls = {*urls.values(), *(url for url in unlinked() if not match(url).url_name)}
    missed = every_route().keys() - {match(url).route for url in urls}
    faults += [f"Nothing leads to {route}" for route in missed if route.startswith("admin/")]

    for name, client in clients.items():
        unseen = urls - pages.keys() if name == "admin" else urls
        faults += faults_of_looking(name, client, sorted(unseen), partners)
    assert not faults, "\n".join(faults)


@pytest.mark.slow
@pytest.mark.once(on="sqlite")
@pytest.mark.timeout(900)
def test_every_form_and_list_action_as_everyone(everything, staff, partner, talks):
    clients = people.browsers(staff)
    forms = filling.forms_of(crawl(clients["admin"]), clients["admin"], partner)
    forms += filling.list_actions(User.objects.get(username="admin"))
    faults = list(faults_of_posting(forms, clients, (partner, talks.steam)))
    assert not faults, "\n".join(faults)
