"""An operator goes from an inbox row of failed runs to finished ones."""

from playwright.sync_api import expect

from tests.browser.test_builder import box, follow, press
from tests.support.definitions import post, source
from tests.support.site import until


def test_failed_runs_are_mended_without_leaving_the_console(site, page, partner):
    partner.script("/shp", (404, {"error": "No such path"}))
    site.manage("connection", "add", "wms", "--url", partner.url, "--allow-private", "--demo")
    order = {"order": "{{ input.id }}"}
    steps = {
        "charge": post("/charge", order, next="ship"),
        "ship": post("/shp", order, on_failure="escalate"),
    }
    text = source("parcels", top={"search": order}, **steps).replace('"partner"', '"wms"')
    site.post("workflows/", source=text)
    site.post(
        "runs/batch/", runs=[{"workflow": "parcels", "input": {"id": 70 + n}} for n in range(3)]
    )
    until(lambda: len(site.get("runs/?workflow=parcels&status=failed")["results"]) == 3)

    def open_the_row():
        page.get_by_role("link", name="Inbox").first.click()
        page.locator("#ops-page").get_by_role("link", name="parcels").first.click()

    open_the_row()
    follow(page, "Open the workflow")
    press(page, "Edit")
    box(page, "ship").first.click()
    page.get_by_label("Path", exact=True).fill("/ship")
    press(page, "Save")
    follow(page, "Publish…")
    expect(page.get_by_text("It would send another request").first).to_be_visible()
    page.locator("form[aria-label] .ops-button-primary").click()
    expect(page.get_by_text("Published parcels v2.")).to_be_visible()

    open_the_row()
    follow(page, "Repair all these runs")
    press(page, "Show the preview")
    expect(page.get_by_text("It reuses 1 write at “charge”.")).to_have_count(3)
    assert partner.sent("/ship") == []
    page.get_by_role("button", name="Do it for 3 runs").first.click()
    with page.expect_navigation():
        page.get_by_role("dialog").get_by_role("button", name="Do it for 3 runs").click()
    expect(page.locator("[data-operation-status]")).to_have_text("Finished", ignore_case=True)
    until(lambda: len(site.get("runs/?workflow=parcels&status=succeeded")["results"]) == 3)
    follow(page, "See the runs")
    expect(page.locator("#result_list .ops-badge")).to_have_text(
        ["Succeeded"] * 3, ignore_case=True
    )
    assert [len(partner.sent(each)) for each in ("/charge", "/ship")] == [3, 3]
