import pytest
from playwright.sync_api import expect

INLINE_SCRIPT = """() => document.body.append(
  Object.assign(document.createElement("script"), { textContent: "window.ran = true" })
)"""


pytestmark = pytest.mark.usefixtures("without_demo")


def test_the_policy_stops_inline_scripts_and_spares_the_api_reference(page, site, problems):
    page.get_by_role("button", name="More set-up").click()
    page.get_by_role("link", name="API reference").click()
    operation = page.locator("#operations-pauses-pauses_list")
    operation.wait_for(timeout=120_000)  # drawing every route takes long on a busy machine
    page.locator("button.authorize").first.click()
    page.locator(".modal-ux input").fill(site.http.headers["Authorization"].split()[1])
    page.get_by_role("button", name="Apply credentials").click()
    page.locator(".modal-ux .close-modal").click()
    operation.get_by_role("button").first.click()
    operation.get_by_role("button", name="Try it out").click()
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text('"results"')
    expect(operation).to_contain_text("Retry-After")
    assert problems == []

    # This also proves that a violation would fail any other test here.
    page.goto("/admin/")
    page.evaluate(INLINE_SCRIPT)
    while not problems:
        page.wait_for_timeout(20)
    assert problems.pop().startswith("script-src-elem blocked inline")
    assert page.evaluate("window.ran") is None
