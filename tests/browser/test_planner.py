from playwright.sync_api import expect


def test_a_suggested_question_fills_in_its_graph_and_answer(site, page):
    page.goto("/admin/planner/plan/")
    page.get_by_role("button", name="Seoul weather, yesterday vs today").click()
    expect(page.locator("[data-plan-status]")).to_have_text("Succeeded")
    expect(page.locator(".flow .status-succeeded")).to_have_count(3)
    expect(page.get_by_role("region", name="Answer")).to_contain_text(
        "Difference [s3, from s1, s2]"
    )

    page.get_by_label("Your question").fill("count failed runs, then notify ops")
    page.keyboard.press("Enter")
    expect(page.locator('[data-step="s2"].status-blocked')).to_have_count(1)
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("dialog")).to_contain_text('"message": "Failed runs: ')
    page.get_by_role("dialog").get_by_role("button", name="Approve").click()
    expect(page.locator("[data-plan-status]")).to_have_text("Succeeded")
