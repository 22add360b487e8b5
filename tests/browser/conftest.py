import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.site import Site

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-gpu",
]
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
    """The build with no window of its own comes first, since it takes half the time."""
    found = map(shutil.which, ("chromium-headless-shell", "chromium", "google-chrome"))
    path = os.environ.get("CHROMIUM") or next(filter(None, found), None)
    return path or pytest.skip("Put chromium on the path, or set CHROMIUM.")


@pytest.fixture
def open_page(chromium, site, problems):
    """Opens a browser of its own on the site. Script errors and CSP violations fail the test."""
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)

        def open_one(**options):
            context = browser.new_context(base_url=site.url, **options)
            context.expose_function("reportViolation", lambda what: problems.append(what))
            context.add_init_script(REPORT_VIOLATIONS)
            page = context.new_page()
            page.on("pageerror", problems.append)
            page.on(
                "request",
                lambda sent: sent.url.startswith((site.url, "data:")) or problems.append(sent.url),
            )
            page.goto("/")
            return page

        yield open_one
        browser.close()


def log_in(page, name, password):
    page.get_by_label("Username").fill(name)
    page.locator("[name=password]").fill(password)
    page.get_by_role("button", name="Log in").click()


@pytest.fixture(scope="module")
def shared_demo(tmp_path_factory, migrated):
    """One demo for all the tests of a file, where they leave each other's work alone."""
    with Site(tmp_path_factory.mktemp("demo"), like=migrated) as site:
        site.up("--demo")
        yield site


@pytest.fixture
def without_demo(site):
    site.up()


@pytest.fixture
def page(site, open_page):
    """A browser that is signed in to a running site. That is a new demo, unless the site is up."""
    if not site.processes:
        site.up("--demo")
    log_in(page := open_page(), "admin", site.password)
    return page
