"""The demo's negotiations follow their news, and dollars can be typed with their sign."""

import pytest
from playwright.sync_api import expect


@pytest.fixture
def site(shared_demo):
    return shared_demo


def open_negotiation(page, contact):
    page.goto("/admin/negotiations/negotiation/")
    page.get_by_role("link", name=contact).click()
    return page.get_by_role("region", name="Why")


def confirm(page, label):
    page.get_by_role("dialog").get_by_role("button", name=label).click()


def test_headlines_follow_the_offer_and_the_accepted_trade_ends(page):
    why = open_negotiation(page, "Second Thoughts")
    expect(why.get_by_role("heading").first).to_contain_text("is in escrow", timeout=90_000)
    expect(why.get_by_role("heading").first).to_contain_text("is canceled", timeout=60_000)
    why.get_by_role("link", name="Incident").click()
    expect(page.locator("h2.ops-cause")).to_contain_text("is canceled")

    why = open_negotiation(page, "Keen Trader")
    why.get_by_role("button", name="Reply").click()
    page.get_by_label("Your reply").fill("Yes, please send an offer.")
    confirm(page, "Reply")
    expect(why).to_contain_text("is accepted", timeout=60_000)
    why.get_by_role("button", name="Wait").click()
    confirm(page, "Wait")
    expect(page.locator("[data-negotiation-state]")).to_contain_text("Traded", timeout=120_000)


def test_dollars_are_typed_with_their_sign(page):
    why = open_negotiation(page, "Rare Sticker")
    why.get_by_role("button", name="Give prices and retry").click(timeout=120_000)
    price = page.get_by_role("textbox", name="Sample Sticker")
    price.fill("€3.50")
    confirm(page, "Give prices and retry")
    expect(page.get_by_role("alert")).to_contain_text("must be in US dollars")
    price.fill("$3.50")
    page.get_by_role("button", name="Give prices and retry").click()
    expect(page.locator("#ops-page")).to_contain_text("$3.90")

    page.goto("/admin/orders/tradingrules/1/change/")
    limit = page.get_by_label("Most for one buy")
    limit.fill("£250")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("must be in US dollars")).to_be_visible()
    limit.fill("$250.50")
    page.get_by_role("button", name="Save and continue").click()
    expect(limit).to_have_value("250.5")
