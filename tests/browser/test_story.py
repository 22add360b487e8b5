import pytest
from playwright.sync_api import expect


@pytest.fixture
def site(shared_demo):
    return shared_demo


def test_an_order_with_no_location_is_unblocked_by_its_owner(site, page):
    site.reaches(1, "blocked")
    page.goto("/admin/")
    row = page.get_by_role("listitem").filter(has_text="Order 4823 has no warehouse location")
    expect(row).to_contain_text("admin (ops)")
    row.get_by_role("link", name="Run 1").click()

    why = page.get_by_role("region", name="Why")
    expect(why).to_contain_text("input.warehouse is not empty was false")
    expect(why).to_contain_text("blank text")
    expect(page.locator(".stop")).to_have_attribute("data-step", "ask_for_location")
    expect(page.locator('[data-step="create"].taken')).to_have_count(0)

    why.get_by_role("button", name="Resume").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("button", name="Go back").click()
    assert site.get("runs/1/")["status"] == "blocked"
    why.get_by_role("button", name="Resume").click()
    dialog.get_by_role("textbox", name="input.warehouse").fill("A1")
    dialog.get_by_role("button", name="Resume").click()

    expect(page.locator("[data-run-status]")).to_have_text("Succeeded")
    expect(page.locator('[data-step="create"].taken')).to_have_count(1)
    expect(page.get_by_text("POST /fulfilments on partner")).to_be_visible()
    run = site.get("runs/1/")
    assert run["input"]["warehouse"] == "A1"
    assert run["steps"]["create"]["body"]["id"].startswith("sandbox-")


def test_a_bulk_action_on_a_phone_and_the_api_reference(site, page):
    second = site.start("refund", refund="RF-79", card="card-expired", amount=5)
    for run in (8, second):
        site.reaches(run, "blocked")
    page.set_viewport_size({"width": 375, "height": 700})
    for path in ("", "workflows/run/1/", "core/incident/1/", "core/connection/", "core/incident/"):
        page.goto(f"/admin/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, path

    page.get_by_role("link", name="in refund is failing").click()
    page.get_by_role("listitem").filter(has_text="RF-79").get_by_role("checkbox").uncheck()
    page.get_by_role("button", name="Correct and retry").click()
    page.get_by_role("dialog").get_by_label("What did you change?").fill("Asked for a new card")
    page.get_by_role("button", name="Correct and retry (1)").click()
    expect(page.get_by_role("heading", name="1 queued")).to_be_visible()
    site.reaches(8, "failed")
    assert site.get(f"runs/{second}/")["status"] == "blocked"

    page.goto("/api/v1/docs/")
    expect(page.get_by_text("/api/v1/runs/{id}/why/")).to_be_visible()
