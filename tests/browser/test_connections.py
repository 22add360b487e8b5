"""A person connects a service through a real OAuth server, oidc-provider-mock."""

import pytest
from playwright.sync_api import expect

from tests.support import servers
from tests.support.definitions import call, output, source

pytestmark = pytest.mark.usefixtures("without_demo")


def test_the_code_flow_is_completed_and_a_run_uses_its_token(site, page, problems):
    with servers.oidc_provider() as port:
        issuer = f"http://127.0.0.1:{port}"
        # Its page links a stylesheet on the internet.
        page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda to: to.abort())
        page.goto("/admin/core/connection/add/")
        page.get_by_label("Credentials").select_option("oauth-code")
        for name, value in {
            "name": "accounts",
            "url": issuer,
            "username": "opsconsole",
            "secret": "only-a-test",
            "token_url": f"{issuer}/oauth2/token",
            "authorize_url": f"{issuer}/oauth2/authorize",
            "scope": "openid email",
        }.items():
            page.locator(f"[name={name}]").fill(value)
        page.locator("[name=allow_private]").check()
        page.get_by_role("button", name="Add a connection").click()

        assert problems == []
        page.locator("#accounts").get_by_role("link", name="Connect").click()
        page.locator("input[name=sub]").first.fill("books@example.com")
        page.get_by_role("button", name="Authorize").click()
        expect(page.get_by_text("accounts is connected.")).to_be_visible()
        problems[:] = [each for each in problems if site.url in str(each).partition("?")[0]]

        who = call("http", "out", connection="accounts", path="/userinfo")
        flow = source(top={"owner": "administrators"}, who=who, out=output("{{ steps.who.body }}"))
        site.post("workflows/", source=flow)
        assert site.reaches(site.start(), "succeeded")["output"]["sub"] == "books@example.com"
