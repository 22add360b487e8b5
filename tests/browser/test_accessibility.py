"""axe-core reads one page of each kind that the demo's links lead to, in both themes."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.browser.conftest import log_in
from tests.site.walking import door

SERIOUS = """async (options) => {
  const found = await axe.run({ resultTypes: ["violations"], ...options });
  return found.violations
    .filter((each) => ["serious", "critical"].includes(each.impact))
    .flatMap((each) => each.nodes.map((node) => `${each.id}: ${node.html.slice(0, 160)}`));
}"""
# What a change of theme does, without the wait for its transitions.
IN_THEME = """(theme) => {
  document.documentElement.classList.remove("light", "dark");
  document.documentElement.classList.add(theme);
  document.getAnimations().forEach((each) => each instanceof CSSTransition && each.finish());
}"""
COLOUR_RULES = ["color-contrast", "link-in-text-block"]
LINKS = "links => links.map((link) => link.href)"
NOT_A_PAGE = re.compile(r".*_(export|timeline|data|case|download|connect)\b.*|logout|schema")


@pytest.fixture
def axe():
    path = os.environ.get("AXE_CORE") or pytest.skip("Set AXE_CORE to axe-core's axe.min.js.")
    return Path(path).read_text()


def findings_on(page, axe):
    """A theme changes only colours, so the other rules are not run again for the second."""
    page.evaluate(f"() => {{ {axe} }}")
    for theme, options in (("light", {}), ("dark", {"runOnly": COLOUR_RULES})):
        page.evaluate(IN_THEME, theme)
        yield from (f"{theme}: {each}" for each in page.evaluate(SERIOUS, options))


@pytest.mark.timeout(900)
def test_no_page_has_a_serious_finding(site, open_page, axe):
    site.up("--demo")
    page = open_page()
    found = dict.fromkeys(findings_on(page, axe), "login")
    log_in(page, "admin", site.password)
    page.goto("/admin/workflows/workflow/1/")
    page.get_by_role("button", name="Edit", exact=True).click()
    page.wait_for_url("**/builder/**")
    queue, seen = [page.url, f"{site.url}/admin/", f"{site.url}/admin/find/?words=1"], set()
    for url in queue:
        if (name := door(url)) in seen or NOT_A_PAGE.fullmatch(name):
            continue
        seen.add(name)
        page.goto(url)
        found = dict.fromkeys(findings_on(page, axe), urlsplit(url).path) | found
        links = page.eval_on_selector_all("a[href]", LINKS)
        queue += [each for each in links if str(each).startswith(f"{site.url}/admin/")]
    assert len(seen) > 60
    assert not found, "\n".join(f"{path} {finding}" for finding, path in found.items())
