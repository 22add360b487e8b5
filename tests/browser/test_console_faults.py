"""A manager's and an operator's jobs that cross several pages of the console."""

import csv
import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.definitions import ask, body, for_each, output, post, source
from tests.support.site import until

OWNER = {"owner": "administrators"}
NEEDS_ADDRESS = {
    "check": {"if": "input.address is not empty", "then": "done", "else": "ask", "unknown": "ask"},
    "ask": ask(
        "It has no address", next="check", limit={"visits": 2, "within": "1d", "then": "lost"}
    ),
}


pytestmark = pytest.mark.usefixtures("without_demo")


def confirm(page, label, within=None, **typed):
    (within or page).get_by_role("button", name=label, exact=True).first.click()
    dialog = page.get_by_role("dialog")
    for name, value in typed.items():
        box = dialog.locator(f"[name={name}]")
        is_list = box.evaluate("box => box.tagName == 'SELECT'")
        box.select_option(label=value) if is_list else box.fill(value)
    with page.expect_navigation():
        dialog.locator("[type=submit]").click()


def downloaded(page, link):
    with page.expect_download() as download:
        page.get_by_role("link", name=link).click()
    return download.value.path().read_text("utf-8-sig")


def runs_that_are(site, status):
    return site.get(f"runs/?workflow=flow&status={status}")["results"]


def test_an_order_is_found_by_its_number_and_its_whole_story_exported(site, page):
    site.manage("team", "add", "ops", "--member", "admin")
    site.post("workflows/", source=source(top=OWNER, **NEEDS_ADDRESS))
    run = site.start(a=1, b=2, c=3, d=4, order={"name": "#515151"})
    site.reaches(run, "blocked")

    page.keyboard.press("/")
    page.keyboard.type("Order 515151\n")
    page.get_by_role("link", name=f"Run {run}").click()
    page.get_by_label("Timeline").get_by_role("link", name="Incident").first.click()
    confirm(page, "Comment", text="=Rang the customer")
    confirm(page, "Reassign", team="ops")
    confirm(page, "Resume", value0_0="1 High Street")
    site.reaches(run, "succeeded")

    page.goto(f"/admin/workflows/run/{run}/")
    timeline = page.get_by_label("Timeline")
    for told in ("=Rang the customer", "administrators → ops", "admin changed input.address"):
        expect(timeline).to_contain_text(told)
    rows = list(csv.DictReader(downloaded(page, "Export CSV").splitlines()))
    by_admin = {row["event"]: row for row in rows if row["who"] == "admin"}
    assert by_admin["incident.commented"]["text"] == "'=Rang the customer"
    assert by_admin["step.patched"]["after"] == "1 High Street"
    assert by_admin["incident.moved"]["before"] == "administrators"
    assert by_admin["incident.resolved"]["after"] == "resume"

    page.get_by_role("link", name="flow v1").click()
    doing = page.get_by_label("How it is doing")
    expect(doing).to_contain_text("1 succeeded")
    expect(doing).to_contain_text("Runs are blocked at")


def test_resuming_many_asks_for_the_value_and_warns_of_the_last_try(site, page):
    site.post("workflows/", source=source(top=OWNER, **NEEDS_ADDRESS))

    def open_the_row():
        until(lambda: len(runs_that_are(site, "blocked")) == 3)
        page.goto("/admin/core/incident/")
        page.get_by_role("link", name=re.compile("Runs are blocked at.*flow")).click()

    for number in range(3):
        site.start(number=number)
    open_the_row()
    confirm(page, "Resume")
    expect(page.get_by_text("Change a value, or say in a note")).to_be_visible()
    expect(page.get_by_text("last try")).to_have_count(0)
    open_the_row()
    confirm(page, "Resume", note="It may be there now")
    open_the_row()
    expect(page.get_by_text("This is the last try for 3 of these runs.")).to_have_count(1)
    confirm(page, "Resume", value0_0="The depot")
    until(lambda: len(runs_that_are(site, "succeeded")) == 3)


def test_an_outage_says_what_waits_and_can_be_paused(site, page, partner):
    partner.script("/pay", *[(503, {})] * 500)
    page.goto("/admin/core/connection/add/")
    for name, value in {"name": "bank", "url": partner.url}.items():
        page.locator(f"[name={name}]").fill(value)
    page.get_by_label("Credentials").select_option("bearer")
    page.locator("[name=secret]").fill("only-a-test")
    page.get_by_role("button", name="Add a connection").click()
    expect(page.get_by_text("does not allow private addresses")).to_be_visible()
    expect(page.get_by_text("Enter it again.")).to_be_visible()
    assert "--allow-private" not in page.content() and "only-a-test" not in page.content()

    site.manage("connection", "add", "bank", "--url", partner.url, "--allow-private")
    paying = source(top=OWNER, pay=post("/pay")).replace('"partner"', '"bank"')
    site.post("workflows/", source=paying)
    site.post("runs/batch/", runs=[{"workflow": "flow", "input": {"n": n}} for n in range(20)])

    def all_wait():
        page.goto("/admin/core/incident/")
        return page.get_by_text("Waiting for it so far: 20 runs.").count()

    until(all_wait)
    page.locator("li", has_text="Waiting for it so far: 20").get_by_role("link").first.click()
    confirm(page, "Pause", page.get_by_label("Outage"), reason="The bank is down")
    expect(page.get_by_label("Outage").get_by_role("button", name="Lift the pause")).to_be_visible()
    page.get_by_role("link", name="Show the runs").click()
    expect(page.locator("#result_list").locator("tbody").get_by_role("link")).to_have_count(20)


def test_duty_members_and_the_last_administrator(site, page):
    for name, role in (("ann", "viewer"), ("bea", "operator"), ("cat", "operator")):
        site.manage("user", "add", name, "--role", role)
    site.manage("team", "add", "pay", "--member=ann", "--member=bea", "--member=cat")
    site.post("workflows/", source=source(top={"owner": "pay"}, ask=ask()))
    site.reaches(run := site.start(), "blocked")

    page.goto("/admin/core/team/")
    card = page.locator("section", has=page.get_by_role("heading", name="pay", exact=True))
    expect(card.get_by_role("row", name="On call")).to_contain_text("bea")
    confirm(page, "Hand over duty", card, person="cat")
    expect(page.get_by_text("Incidents handed over: 1.")).to_be_visible()

    def untick(name):
        page.goto("/admin/core/team/")
        card.get_by_role("button", name="Edit members").click()
        page.get_by_role("dialog").get_by_role("checkbox", name=name).uncheck()
        page.get_by_role("dialog").get_by_role("button", name="Save").click()

    untick("bea")
    expect(page.get_by_text("The lead must be a member.")).to_be_visible()
    untick("cat")
    expect(page.get_by_text("Incidents handed to bea: 1.")).to_be_visible()
    assert site.get(f"runs/{run}/why/")["assignee"] == "bea"
    page.goto("/admin/core/alert/")
    expect(page.get_by_text("cat is now on call for pay")).to_be_visible()

    page.goto("/admin/core/user/1/change/")
    page.get_by_label("Staff status").uncheck()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("admin is the last administrator.")).to_be_visible()


def test_a_long_loop_has_pages_and_a_download_and_a_token_is_made_on_screen(site, page):
    page.get_by_role("button", name="More set-up").press("Enter")
    page.get_by_role("link", name="API tokens").press("Enter")
    confirm(page, "Make a token", user="admin", scopes="start:flow")
    signed = {"Authorization": f"Bearer {page.locator('[data-token]').inner_text()}"}
    page.reload()
    expect(page.get_by_text("The token is no longer shown.")).to_be_visible()

    each = for_each(body(one=output("{{ item }}")), next="out")
    site.post("workflows/", source=source(top=OWNER, each=each, out=output("{{ steps.each }}")))
    asked = {"workflow": "flow", "input": {"items": list(range(160))}}
    assert site.http.get("/api/v1/incidents/", headers=signed).status_code == 403
    run = site.http.post("/api/v1/runs/", json=asked, headers=signed).json()["id"]
    whole = site.reaches(run, "succeeded")["output"]

    page.goto(f"/admin/workflows/run/{run}/")
    page.get_by_label("Pages of items").get_by_role("link", name="Next").click()
    expect(page.get_by_label("Pages of items")).to_contain_text("Page 2 of 8")
    data = page.locator("section", has=page.get_by_role("heading", name="Data"))
    expect(data.get_by_role("row").first).to_contain_text("output")
    assert json.loads(downloaded(page, "Download all of it"))["output"] == whole
