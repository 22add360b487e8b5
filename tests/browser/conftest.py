import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture
def page(site):
    """A browser that is signed in to a running demo. Script errors fail the test."""
    chromium = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    )
    if not chromium:
        pytest.skip("Put chromium on the path, or set CHROMIUM.")
    site.up("--demo")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_context(base_url=site.url).new_page()
        problems = []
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
    assert problems == []
