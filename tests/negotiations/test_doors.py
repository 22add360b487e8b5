"""REST, webhooks, commands and the console."""

import json

import pytest
from django.core.management import CommandError

from orchestration.core.errors import Invalid
from orchestration.core.models import StoredAnswer
from orchestration.core.people import teams
from orchestration.negotiations.models import Account, Negotiation, Playbook
from tests.support.commands import answer, manage
from tests.support.talks import BASE, FRONT, OTHER, THEM, signed

ROOT = "/api/v1/negotiations/"
VAULT = {
    "name": "vault",
    "steam_id": BASE,
    "owner": "ops",
    "gateway": "gateway",
    "market": "market",
}
PLAYBOOK = "/admin/negotiations/playbook/default/"


def test_staff_start_pause_take_over_and_close_over_rest(talks, api):
    talks.steam.holdings[THEM] = ["Rifle"]
    started = api.post(ROOT, {"account": "front", "contact": int(THEM)})
    assert (started.status_code, started.json()["objective"]) == (201, None)
    again = api.post(ROOT, {"account": "front", "contact": THEM})
    assert (again.status_code, again.json()["code"]) == (409, "already_open")
    talks.wait("2m")
    url = f"{ROOT}{started.json()['id']}/"
    shown = api.get(url).json()
    assert shown["their_inventory"]["value"] == "20.00"
    assert [task["queue"] for task in shown["tasks"]] == ["follow_up"]
    assert shown["decisions"][-2]["template"] == shown["messages"][0]["template"]
    assert "follow-up 1 goes" in api.get(f"{url}why/").json()["cause"]
    assert len(api.get(f"{ROOT}?waiting_for=contact&objective=trade").json()["results"]) == 1
    assert api.get(f"{ROOT}?state=replying").json()["results"] == []

    steps = ["resume", "pause", "pause", "take_over", "resume", "close", "pause", "opt_out"]
    assert [api.post(f"{url}{step}/").status_code for step in steps] == [
        *(409, 200, 409, 200, 200, 200, 409, 200)
    ]
    assert talks.now().contact.opted_out_at


@pytest.mark.parametrize("role", ["viewer", "approver", "author"])
def test_only_operators_steer(talks, api_as, staff, role):
    client, url = api_as(staff(role)), f"{ROOT}{talks.start(['Rifle']).pk}/"
    assert client.get(url).status_code == 200
    answers = [
        client.post(f"{url}close/"),
        client.post(f"{url}say/", {"text": "Hi"}),
        client.post(ROOT, {"account": "front", "contact": OTHER}),
        client.post(f"{ROOT}import/", {"contacts": [{"steam_id": OTHER}], "account": "front"}),
        client.post("/api/v1/accounts/", VAULT),
        client.post("/api/v1/accounts/front/secret/"),
    ]
    assert {each.status_code for each in answers} == {403}


def test_an_accounts_secret_is_shown_once_and_never_stored_plain(talks, api):
    key = {"Idempotency-Key": "one"}
    secret = api.post("/api/v1/accounts/", VAULT, headers=key).json()["webhook_secret"]
    assert talks.post({"type": "friend_added"}, account="vault", secret=secret).status_code == 200
    later = [api.post("/api/v1/accounts/", VAULT, headers=key), api.get("/api/v1/accounts/vault/")]
    stored = [StoredAnswer.objects.get().body, Account.objects.get(name="vault").sealed_secret]
    assert not any(secret in text for text in [*stored, *(each.text for each in later)])
    api.post("/api/v1/accounts/vault/secret/")
    assert talks.post({"type": "friend_added"}, account="vault", secret=secret).status_code == 401


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"name": "front"}, "exists"),
        ({"name": "Big Vault"}, "bad_name"),
        ({"steam_id": "7.65612E+16"}, "bad_steam_id"),
        ({"market": "partner"}, "rate_limit_needed"),
        ({"owner": "nobody"}, "unknown_team"),
    ],
)
def test_a_bad_account_is_refused(talks, api, change, code):
    assert api.post("/api/v1/accounts/", VAULT | change).json()["code"] == code


def test_a_webhook_must_be_signed_and_recent(talks, client, clock):
    talks.start(["Rifle"])
    body = json.dumps({"type": "message", "contact": THEM, "text": "stop"})
    old = signed(talks.secrets["front"], body)
    clock.shift(600)
    good = signed(talks.secrets["front"], body)
    for account, headers in [
        ("front", {}),
        ("front", old),
        ("front", signed(talks.secrets["front"], "{}")),
        ("front", good | {"webhook-signature": "nonsense"}),
        ("front", good | {"webhook-signature": "v1,é"}),
        ("front", good | {"webhook-timestamp": "inf"}),
        ("nobody", good),
    ]:
        url = f"/api/v1/accounts/{account}/events/"
        response = client.post(url, body, content_type="application/json", headers=headers)
        assert (response.status_code, response.json()["code"]) == (401, "bad_signature")
    assert talks.now().state == "awaiting_reply"


def test_a_repeated_event_counts_once(talks):
    talks.start(["Rifle"])
    for _ in range(2):
        talks.post({"type": "message", "text": "one"}, event_id="same delivery")
        talks.says("two", id="same message")
    assert talks.now().news == 2


@pytest.mark.parametrize(
    ("event", "named"),
    [
        ({"type": "dance"}, "friend_added"),
        ({"type": "message"}, "text"),
        ({"type": "message", "text": "a\0"}, "NUL"),
        ({"type": "message", "text": "hi", "contact": 7.6e16}, "contact"),
        ({"type": "offer", "offer": {"id": 1, "state": None}}, "state"),
    ],
)
def test_a_bad_event_is_refused_by_name(talks, event, named):
    response = talks.post(event)
    assert response.status_code == 422 and named in response.json()["detail"]


def test_offer_events_out_of_order_do_not_undo_a_deal(talks):
    talks.start(["Rifle"])
    talks.offers("Accepted")
    talks.offers("Active")
    talks.offers("Declined", id="78", at="2030-03-04T09:00:00Z")
    talks.offers("Expired", id="78", at="2030-03-04T08:00:00Z")
    assert [offer.state for offer in talks.now().offers.all()] == ["Accepted", "Declined"]


def test_import_has_a_dry_run_and_errors_by_row(talks, tmp_path):
    file = tmp_path / "contacts.csv"
    rows = [
        "Friends in March;;",
        "Steam ID;SOURCE;Account",
        f"{THEM};Reserve Pipeline;Front",
        ";;",
        "7,65612E+16;match;front",
        f"{OTHER};match;elsewhere",
    ]
    file.write_text("\r\n".join(rows), encoding="utf-8-sig")
    for options, stored in ((["--dry-run"], 0), ([], 1), ([], 1)):
        with pytest.raises(CommandError, match="Rows refused: 2"):
            manage("negotiation", "import", file, *options)
        assert Negotiation.objects.count() == stored
    assert (talks.now().contact.steam_id, talks.now().source) == (THEM, "reserve_pipeline")


def test_import_over_rest(talks, api):
    rows = [{"steam_id": THEM}, {"steam_id": 7.6e16}, {"steam_id": OTHER, "account": "nope"}]
    body = {"contacts": rows, "redirects": {THEM: OTHER}, "account": "front"}
    summary = api.post(f"{ROOT}import/", body).json()
    assert (summary["started"], summary["redirects"]) == (1, 1)
    assert [error["where"] for error in summary["errors"]] == ["item 2", "item 3"]
    dry = api.post(f"{ROOT}import/", {"csv": f"steamid\n{OTHER}", "account": "front", "dry_run": 1})
    assert (dry.json()["started"], Negotiation.objects.count()) == (1, 1)
    assert api.post(f"{ROOT}import/", {"csv": f"steamid\n{OTHER}"}).status_code == 422


def test_decide_reads_facts_and_can_use_a_playbook(talks, tmp_path):
    file = tmp_path / "facts.jsonl"
    facts = {"inventory_private": False, "items": 1, "total_value": "3.00", "our_value": None}
    file.write_text(json.dumps({"facts": facts}))
    talks.set(trade_over="5")
    (usual,) = answer("negotiation", "decide", file)
    assert usual | {"trail": bool(usual["trail"])} == {
        "action": "check_inventory_ours",
        "template": None,
        "objective": "trade",
        "remove_after_days": None,
        "trail": True,
    }
    (ours,) = answer("negotiation", "decide", file, "--playbook", "default")
    assert ours["action"] == "remove_friend"
    file.write_text('\n{"facts": {"item": 1}}')
    with pytest.raises(CommandError, match="line 2: 'item' is not a fact"):
        manage("negotiation", "decide", file)


def test_commands_add_an_account_and_steer(talks):
    options = ["--owner", "ops", "--gateway", "gateway", "--market", "market", "--base"]
    assert manage("account", "add", "vault", "--steam-id", BASE, *options)[1].startswith("whsec_")
    assert [each["is_base"] for each in answer("account", "list")] == [False, True]
    started = answer("negotiation", "start", THEM, "--account", "vault")["id"]
    assert answer("negotiation", "take-over", started)["control"] == "taken_over"
    assert answer("negotiation", "list", "--waiting-for", "person")[0]["id"] == started
    assert answer("why", "negotiation", started)["disposition"] == "blocked"


@pytest.mark.parametrize(
    ("query", "count"),
    [("", 2), ("state=completed", 1), ("objective=trade&waiting_for=contact", 1), ("q=some", 1)],
)
def test_the_list_filters(talks, console, query, count):
    talks.start(["Rifle"], name="Some Name")
    talks.start([], contact=OTHER)
    page = console.get(f"/admin/negotiations/negotiation/?{query}").context["page"]
    assert len(page) == count


def test_the_inbox_shows_the_context_and_a_reply_box(talks, console):
    talks.start(["Rifle"])
    talks.says("Is the rifle available?")
    talks.wait("1m")
    url = talks.incident().get_absolute_url()
    page = console.get(url).text
    assert "Is the rifle available?" in page and "$20.00" in page and 'name="text"' in page
    console.post(f"{url.removesuffix('change/')}reply/", {"text": "It is."})
    talks.wait("1m")
    assert talks.sent()[1:] == ["It is."]


def test_a_playbook_is_edited_with_errors_by_field(talks, console):
    url, form = f"{PLAYBOOK}settings/follow-ups/", {"most_follow_ups": "1"}
    form |= {
        f"{topic}_delays": "2 Hours" for topic in ("private_inventory", "gift_request", "trade")
    }
    refused = console.post(url, form | {"redirect_delays": "soon"})
    assert list(refused.context["dialog"].form.errors) == ["redirect_delays"]
    assert console.post(url, form | {"redirect_delays": "1d"}).status_code == 302
    talks.start(["Rifle"], wait="5h")
    assert (len(talks.sent()), talks.now().outcome) == (2, "unanswered")


def test_a_template_is_previewed_checked_saved_and_restored(talks, console):
    url = f"{PLAYBOOK}templates/trade_initiation_match/en/"
    preview = console.post(url, {"text": "Fancy a swap, {contact}?"}).context["preview"]
    assert preview.startswith("Fancy a swap, (their name)?\n\nThis is an automated")
    for text in ("Hi {nobody}", "Send me your password", "See trades.example.com"):
        assert console.post(url, {"text": text, "button": "save"}).context["faults"]
    assert not Playbook.objects.get().templates.exists()
    console.post(url, {"text": "Fancy a swap, {contact}?", "button": "save"})
    talks.start(["Rifle"])
    console.post(url, {"button": "restore"})
    talks.start(["Rifle"], contact=OTHER)
    assert talks.sent()[0].startswith("Fancy a swap?") and "Fancy" not in talks.sent(OTHER)[0]


def test_the_allow_list_cannot_drop_a_host_that_a_template_uses(talks):
    with pytest.raises(Invalid, match="would break redirect_to_base"):
        talks.set(allowed_hosts="example.com")


def test_null_in_an_optional_field_counts_as_absent(talks):
    talks.start(["Rifle"])
    talks.says("Hello", id=None)
    talks.offers("Active", summary=None, at=None)
    assert talks.now().news == 2


@pytest.mark.parametrize("at", ["0001-01-01T00:00:00+05:00", "9999-12-31T23:59:59-05:00"])
def test_an_offer_time_off_the_calendar_is_refused_by_name(talks, at):
    talks.start(["Rifle"])
    response = talks.post({"type": "offer", "offer": {"id": 1, "state": 2, "at": at}})
    assert response.status_code == 422 and "offer.at" in response.json()["detail"]


def test_a_private_teams_account_is_unknown_to_outsiders(talks, api_as, staff, client):
    negotiation, outsider = talks.start(["Rifle"]), staff("operator")
    outsider.teams.clear()
    teams.set_private(slug="ops", is_private=True, actor=talks.actor)
    api = api_as(outsider)
    for name in ("front", "FRONT", FRONT):
        assert api.get(f"/api/v1/accounts/{name}/").status_code == 404
        assert api.post(ROOT, {"account": name, "contact": OTHER}).status_code == 404
    assert api.post(f"{ROOT}{negotiation.pk}/pause/").status_code == 404
    client.force_login(outsider)
    assert "front" not in client.get("/admin/negotiations/playbook/").text
