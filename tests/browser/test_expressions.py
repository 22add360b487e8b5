from playwright.sync_api import expect

from tests.browser.test_builder import box, follow, press
from tests.support.site import until


def test_the_shops_total_is_changed_with_its_value_in_sight(site, page):
    until(lambda: site.get("runs/?workflow=shop-order&status=succeeded")["results"])
    page.goto("/admin/workflows/workflow/")
    follow(page, "shop-order")
    press(page, "Edit")
    box(page, "total").click()
    field, value = page.get_by_label("Value", exact=True), page.locator("output.ops-preview")
    expect(value).to_have_text("= 103.20")

    field.fill("{{ sum([line.price for line in input.line_items]) }}")
    expect(value).to_contain_text("write number(line.price)")
    field.fill("")
    field.press_sequentially("{{ rou")
    expect(page.get_by_role("option", name="round(x, places?)")).to_be_visible()
    for key in ("ArrowDown", "Enter"):
        field.press(key)
    field.press_sequentially("number(input.total_l")
    page.get_by_role("option", name="input.total_line_items_price").click()
    field.press_sequentially(") * 1.19, 2) }}")
    expect(value).to_have_text("= 122.81")

    page.get_by_label("Try expressions on").select_option(label="A sample input")
    expect(value).to_have_text("= 71.04")
    page.get_by_label("Sample, as JSON").fill("{")
    expect(page.locator("[data-sample] .ops-error")).to_contain_text("not valid JSON")
    press(page, "Save")
    follow(page, "YAML")
    assert (
        "round(number(input.total_line_items_price) * 1.19, 2)"
        in page.locator("[name=source]").input_value()
    )
