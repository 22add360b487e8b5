import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
REPORT_VIOLATIONS = """
document.addEventListener("securitypolicyviolation", (event) =>
  reportViolation(`${event.effectiveDirective} blocked ${event.blockedURI} on ${event.documentURI}`)
);
"""


@pytest.fixture
def problems():
    found = []
    yield found
    assert found == []


@pytest.fixture
def chromium():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    return path or pytest.skip("Put chromium on the path, or set CHROMIUM.")


@pytest.fixture
def page(chromium, site, problems):
    """A browser that is signed in to a running demo. Script errors and CSP violations fail it."""
    site.up("--demo")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        context = browser.new_context(base_url=site.url)
        context.expose_function("reportViolation", lambda what: problems.append(what))
        context.add_init_script(REPORT_VIOLATIONS)
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on(
            "request",
            lambda sent: sent.url.startswith((site.url, "data:")) or problems.append(sent.url),
        )
        page.goto("/")
        page.get_by_label("Username").fill("admin")
        page.locator("[name=password]").fill(site.password)
        page.get_by_role("button", name="Log in").click()
        yield page
        browser.close()
