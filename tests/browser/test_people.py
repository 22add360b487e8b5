"""People sign in through oidc-provider-mock and with a second factor, and decide on a phone."""

import json

from playwright.sync_api import expect

from tests.browser.conftest import log_in
from tests.support import servers, totp
from tests.support.definitions import approve, output, source

GROUPS = {"Finance": ["approver", "team:finance"], "Staff": ["viewer"]}
PEOPLE = {
    "u-1": {"preferred_username": "payer", "groups": ["Finance", "Chess club"]},
    "u-2": {"preferred_username": "admin", "email": "admin@example.com", "groups": ["Staff"]},
    "u-3": {"preferred_username": "guest", "groups": ["Chess club"]},
}
AMOUNT = {"type": "number", "maximum": "{{ input.amount }}", "default": "{{ input.amount }}"}
REFUND = source(
    top={"owner": "administrators"},
    decide=approve(
        deciders="finance",
        show={"Order": "{{ input.order }}", "Lines": "{{ input.lines }}"},
        form={"type": "object", "required": ["amount"], "properties": {"amount": AMOUNT}},
        approved="out",
    ),
    out=output("{{ steps.decide }}"),
)
LINES = [{"item": "A kettle with a very long name", "count": 2, "price": 40}]


def single_sign_on(page, subject):
    page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda to: to.abort())
    page.get_by_role("link", name="Use single sign-on").click()
    page.get_by_role("button", name=subject).click()
    return page


def test_groups_give_roles_and_an_approver_lowers_an_amount_on_a_phone(site, open_page, problems):
    claims = (json.dumps({"sub": subject} | told) for subject, told in PEOPLE.items())
    with servers.oidc_provider(*(f"--user-claims={each}" for each in claims)) as port:
        site.environment |= {
            "OPSCONSOLE_OIDC_URL": f"http://127.0.0.1:{port}",
            "OPSCONSOLE_OIDC_CLIENT_ID": "opsconsole",
            "OPSCONSOLE_OIDC_CLIENT_SECRET": "only-a-test",
            "OPSCONSOLE_OIDC_GROUPS": json.dumps(GROUPS),
        }
        site.up()
        guest = single_sign_on(open_page(), "u-3")
        expect(guest.get_by_role("alert")).to_contain_text("None of your groups gives access")
        namesake = single_sign_on(open_page(), "u-2")
        phone = open_page(viewport={"width": 375, "height": 700}, timezone_id="Asia/Seoul")
        single_sign_on(phone, "u-1").wait_for_url("/admin/")
    # The provider's own page links a stylesheet on the internet.
    problems[:] = [each for each in problems if site.url in str(each).partition("?")[0]]
    users = json.loads(site.manage("user", "list", "--json").stdout)
    assert {each["user"]: each["roles"] for each in users} == {
        "admin": ["administrator"],
        "admin-2": ["viewer"],
        "payer": ["approver"],
    }

    site.post("workflows/", source=REFUND)
    site.reaches(run := site.start(order="A-17", amount=80, lines=LINES), "blocked")
    (incident,) = site.get("incidents/?kind=approval")["results"]
    for page in (namesake, phone):
        page.goto(f"/admin/core/incident/{incident['id']}/")
        expect(page.get_by_role("cell", name=LINES[0]["item"], exact=True)).to_be_visible()
    expect(namesake.get_by_role("button", name="Approve")).to_have_count(0)
    assert "KST" in phone.locator("time").first.get_attribute("title")

    phone.get_by_role("button", name="Approve").click()
    amount = phone.get_by_label("Amount")
    expect(amount).to_have_value("80")
    amount.fill("95")
    phone.get_by_role("dialog").get_by_role("button", name="Approve").click()
    expect(phone.get_by_text("maximum of 80")).to_be_visible()
    assert phone.evaluate("document.documentElement.scrollWidth") <= 375
    amount.fill("62.5")
    phone.get_by_role("button", name="Approve").click()
    decided = site.reaches(run, "succeeded")["output"]
    assert (decided["by"], decided["values"]) == ("payer", {"amount": 62.5})


def test_a_required_second_factor_is_enrolled_and_then_asked_for(site, open_page):
    site.environment["OPSCONSOLE_REQUIRE_2FA"] = "1"
    site.up()
    log_in(page := open_page(), "admin", site.password)
    expect(page.get_by_role("img", name="A QR code")).to_be_visible()
    page.goto("/admin/workflows/run/")
    secret = page.locator("[data-secret]").inner_text()
    page.get_by_label("Code", exact=True).fill(totp.code_for(secret))
    page.get_by_role("button", name="Add it").click()
    spare = page.locator("[data-recovery-code]").first.inner_text()

    def enter(code):
        log_in(page := open_page(), "admin", site.password)
        page.get_by_label("Code", exact=True).fill(code)
        page.get_by_role("button", name="Log in").click()
        page.goto("/admin/workflows/run/")
        return "/login/" not in page.url

    assert not enter("000000")
    assert enter(totp.code_for(secret, seconds_on=30))
    assert enter(spare)
    assert not enter(spare)
