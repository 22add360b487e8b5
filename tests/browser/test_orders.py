from playwright.sync_api import expect


def pending_buys(site):
    return {order["id"] for order in site.get("orders/?status=pending&action=buy")["results"]}


def answer_for_all_buys(page, answer):
    page.goto("/admin/orders/order/")
    for box in page.get_by_role("checkbox", name="buy-").all():
        box.check()
    page.get_by_role("button", name="Review and approve").click()
    expect(page.get_by_role("heading", name="Confirm approving 2 orders?")).to_be_visible()
    expect(page.locator(".ops-proposal")).to_have_count(2)
    page.get_by_label("Type YES").fill(answer)
    page.get_by_role("button", name="Approve 2").click()


def test_one_order_is_approved_on_a_phone_and_many_only_with_yes(site, page):
    states = {order["status"] for order in site.get("orders/")["results"]}
    assert states == {
        "pending",
        "approved",
        "executed",
        "failed",
        "rejected",
        "cancelled",
        "expired",
    }
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto("/admin/orders/order/")
    page.get_by_role("link", name="Sell all of $GHI").click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    expect(page.get_by_role("button", name="Retry")).to_have_count(0)
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("dialog")).to_contain_text("crossed the stop of $1.05")
    page.get_by_role("dialog").get_by_role("button", name="Approve").click()
    expect(page.locator("[data-order-status]")).to_have_text("Executed")

    waiting = pending_buys(site)
    for answer in ("", "y", "yes please"):
        answer_for_all_buys(page, answer)
        expect(page.get_by_text("Cancelled. No orders approved.")).to_be_visible()
        assert pending_buys(site) == waiting
    answer_for_all_buys(page, "YES")
    expect(page.get_by_text("Approved. [buy-")).to_have_count(2)
    assert pending_buys(site) == set()
