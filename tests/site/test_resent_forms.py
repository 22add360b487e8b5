"""One-time keys of console forms. tests/browser/test_resending.py resends every form."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connections
from django.test import Client

from orchestration.core.actors import ENGINE, Actor
from orchestration.core.crypto import encryption
from orchestration.core.inbound import form_keys
from orchestration.core.models import Hold, StoredAnswer, User
from orchestration.core.outbound import pauses
from orchestration.core.privacy import erasure, retention
from tests.site.walking import Page, door
from tests.support.definitions import ask, post, source
from tests.support.desk import Desk
from tests.support.stored import holding
from workflows import runs
from workflows.builder.models import Draft
from workflows.models import Run, Trigger, Workflow

AGAIN = "so nothing was done again"
AMOUNT = {"type": "object", "properties": {"amount": {"type": "integer"}}, "required": ["amount"]}
committing = pytest.mark.django_db(transaction=True)


def form_on(client, url, name):
    """The address of a form on that page, and what a browser would send."""
    form = next(
        each for each in Page(url, client.get(url).text).forms if door(each.url).endswith(name)
    )
    return form.url, form.data | {"form_key": form.key}


@pytest.fixture
def start(engine, console):
    """Sends one and the same Start form, with a given amount."""
    engine.publish(top={"input": AMOUNT}, pay=post("/pay"))
    url, data = form_on(console, Workflow.objects.get().get_absolute_url(), "start")
    (amount,) = Page(url, console.get(url).text).forms[-1].required

    def send(value="20", client=console, follow=False, **more):
        return client.post(url, data | {amount: value} | more, follow=follow)

    return send


def test_a_resent_start_pays_once_and_leads_to_the_run(start, engine, partner):
    first, second = start(), start(follow=True)
    engine.work()
    assert len(partner.sent("/pay")) == 1
    assert second.redirect_chain == [(first.url, 302)] and AGAIN in second.text
    assert first.url == Run.objects.get().get_absolute_url()


def test_other_values_under_the_same_key_are_a_new_request(start):
    twenty, thirty = start("20"), start("30")
    assert [start("20").url, start("30").url] == [twenty.url, thirty.url]
    assert sorted(run.input["amount"] for run in Run.objects.all()) == [20, 30]


def test_a_refused_form_can_be_corrected(start):
    for _ in range(2):
        assert "whole number" in start("twenty").text
    assert start("20").url == Run.objects.get().get_absolute_url()


def test_a_form_that_was_forbidden_works_once_it_is_allowed(start, staff):
    client = Client()
    client.force_login(staff("viewer"))
    assert start(client=client).status_code == 403
    staff("operator", "viewer")
    assert start(client=client).url == Run.objects.get().get_absolute_url()


def test_a_script_with_no_key_acts_each_time(start):
    assert start(form_key="").url != start(form_key="").url
    assert not StoredAnswer.objects.exists()


def test_a_key_has_a_limit(start):
    refused = start(form_key="k" * 256)
    assert refused.status_code == 400 and "1 to 255 characters" in refused.text
    assert not Run.objects.exists()


def test_a_repeat_does_not_pass_an_old_answer_off_as_new(console, engine):
    url, data = form_on(console, "/admin/core/hold/", "pause")
    console.post(url, data, follow=True)
    pauses.resume(scope=pauses.ALL, actor=engine.actor)
    again = console.post(url, data, follow=True)
    (said,) = again.context["messages"]
    assert re.search(f"{AGAIN}. The answer then was: .* is paused", str(said))
    assert said.level_tag == "warning" and not Hold.objects.exists()


def test_an_upload_is_told_apart_by_its_content(console):
    def upload(name):
        file = SimpleUploadedFile("flow.yaml", source(name, a=ask()).encode())
        return console.post(
            "/admin/builder/draft/", {"from": "file", "file": file, "form_key": "k"}
        )

    assert upload("one").url == upload("one").url != upload("two").url
    assert sorted(draft.name for draft in Draft.objects.all()) == ["one", "two"]


@committing
@pytest.mark.parametrize("waits", [True, False])
def test_a_resend_that_overtakes_the_first_sending_gets_its_result(
    start, console, monkeypatch, waits
):
    begun, may_end, start_run = threading.Event(), threading.Event(), runs.start_run

    def slowly(**given):
        begun.set()
        assert may_end.wait(60)
        return start_run(**given)

    def first_sending():
        try:
            return start(client=rival)
        finally:
            connections.close_all()

    rival = Client()
    rival.force_login(User.objects.get(username="admin"))
    monkeypatch.setattr(runs, "start_run", slowly)
    monkeypatch.setattr(form_keys, "WAIT_SECONDS", 60 if waits else 0)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(first_sending)
        assert begun.wait(60)
        monkeypatch.setattr(form_keys.time, "sleep", lambda _: may_end.set() or first.result())
        second = start()
        if not waits:
            assert "has not been answered" in console.get(second.url).text
            may_end.set()
            first.result()
            second = console.get(second.url)
    assert first.result().url == second.url == Run.objects.get().get_absolute_url()


@committing
@pytest.mark.parametrize("after_acting", [False, True])
def test_a_crash_uses_the_key_up_only_if_something_was_done(
    start, console, monkeypatch, after_acting
):
    start_run = runs.start_run

    def crash(**given):
        if after_acting:
            start_run(**given)
        raise RuntimeError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(runs, "start_run", crash)
        console.raise_request_exception = False
        assert start().status_code == 500
    again = start(follow=True)
    assert Run.objects.count() == 1
    assert ("may have failed part of the way" in again.text) == after_acting


@pytest.fixture
def renew(engine, console):
    engine.publish(top={"triggers": [{"webhook": "paid"}]}, check=ask())
    url, data = form_on(console, Workflow.objects.get().get_absolute_url(), "secret")
    return lambda **typed: console.post(url, data | typed)


def secret():
    return encryption.unseal(Trigger.objects.get().sealed_secret)


def test_a_secret_is_made_once_shown_once_and_never_stored_in_the_clear(renew, console, staff):
    result, made = renew().url, secret()
    assert renew().url == result and holding(made) == set()
    other = Client()
    other.force_login(staff("author"))
    assert other.get(result).status_code == 404
    console.head(result)
    assert made in console.get(result).text
    reloaded = console.get(renew().url).text
    assert made not in reloaded and "no longer shown" in reloaded
    assert secret() == made and StoredAnswer.objects.get().sealed_secret == ""


def test_a_secret_that_nobody_fetched_is_not_shown_later(renew, console, clock):
    result = renew().url
    clock.shift(form_keys.SECRET_KEPT)
    assert "no longer shown" in console.get(result).text


def test_a_typed_secret_is_not_kept_with_the_key(renew):
    renew(secret="whsec_dHlwZWQgYnkgaGFuZCwgYW5kIGxvbmcgZW5vdWdo")
    assert StoredAnswer.objects.exists() and holding(secret()) == set()


def test_a_script_gets_the_secret_in_the_answer_to_its_post(renew):
    assert renew(form_key="").text.count(secret()) == 1


@pytest.mark.parametrize("has_key", [True, False])
def test_approved_orders_are_never_said_to_be_unapproved(engine, console, staff, has_key):
    order = Desk(engine, Actor(staff("integration"), "api"), engine.actor).in_state(
        "pending", "buy"
    )
    key = {"form_key": "k"} if has_key else {}
    shown = console.post("/admin/orders/order/many/", {"orders": order.pk} | key, follow=True)
    assert bool(shown.redirect_chain) == has_key
    url = Page("/admin/", shown.text).forms[-1].url
    first, second = (console.post(url, {"answer": "YES"} | key, follow=True) for _ in range(2))
    assert f"Approved. [{order}]" in first.text
    assert (f"Approved. [{order}]" if has_key else "This answer changed nothing") in second.text
    back = console.get(url, follow=True)
    assert "No orders approved" not in second.text + back.text and "it was answered" in back.text


def test_a_stored_result_is_erased_and_pruned(console, engine, clock):
    user = {"username": "ann@example.com", "usable_password": "false", "form_key": "k"}
    console.post("/admin/core/user/add/", user, follow=True)
    assert "core_storedanswer.body" in holding("ann@example.com")
    erasure.erase_person(actor=engine.actor, also=["ann@example.com"], confirm=True)
    assert "core_storedanswer.body" not in holding("ann@example.com")
    assert "no longer kept" in console.post("/admin/core/user/add/", user, follow=True).text
    clock.shift(91 * 24 * 3600)
    retention.prune(actor=ENGINE)
    assert not StoredAnswer.objects.exists()
