import json

import pytest
from playwright.sync_api import expect

from tests.browser.test_builder import begin, box, choose, follow, press

LINE = """name: line
owner: ops
start: pause
steps:
  pause: {wait: 1d, next: done}
  done: {end: succeeded}
"""
NEW_STEP = "A new step, added after saving"


@pytest.fixture
def site(shared_demo):
    return shared_demo


@pytest.fixture
def upload(page, tmp_path):
    def start_draft(source):
        (file := tmp_path / "flow.yaml").write_text(source)
        begin(page)
        page.get_by_label("Workflow file").set_input_files(file)
        press(page, "Upload")

    return start_draft


def open_step(page, name):
    with page.expect_navigation():
        box(page, name).locator(".name").click()


def test_publishing_shows_a_rename_with_its_change_and_what_starts_and_stops(page, upload):
    given = "timezone: Europe/Paris, input: {region: north-north-west}"
    schedules = "".join(f"  - {{cron: 0 {hour} * * *, {given}}}\n" for hour in range(1, 6))
    upload(f"{LINE}triggers:\n{schedules}  - {{webhook: old-hook}}\n")
    draft = page.url
    follow(page, "Publish…")
    press(page, "Publish")
    page.goto(draft)
    open_step(page, "pause")
    page.get_by_label("Step name").fill("rest")
    page.get_by_label("How long").fill("3d")
    press(page, "Save")
    follow(page, "Settings")
    page.get_by_label("Schedule", exact=True).last.fill("30 5 * * *")
    page.get_by_label("Webhook name").fill("new-hook")
    press(page, "Save")

    follow(page, "Publish…")
    settings, step = page.get_by_role("list", name="Changes").get_by_role("listitem").all()
    expect(step.locator("p")).to_have_text(["Renamed pause to rest", "wait: 1d → 3d"])
    expect(settings.locator(".ops-quote")).to_have_text(
        [
            'triggers, no. 5, cron: "0 5 * * *" → "30 5 * * *"',
            "triggers, no. 6, webhook: old-hook → new-hook",
        ]
    )
    running = page.get_by_role("form", name="What will run")
    expect(running).to_contain_text("0 5 * * * (Europe/Paris) becomes 30 5 * * * (Europe/Paris)")
    expect(running).to_contain_text("The webhook old-hook stops.")
    expect(running).to_contain_text("The webhook new-hook is new")


def test_empty_bodies_are_named_and_steps_move_into_and_out_of_them(page, upload):
    upload(LINE)
    open_step(page, "pause")
    follow(page, "Next")
    follow(page, "For each item")
    page.get_by_label("List").fill("input.items")
    press(page, "Save")
    open_step(page, "each_item")
    follow(page, "Next")
    follow(page, "Side by side")
    page.get_by_label("Branch name").first.fill("mail")
    page.get_by_label("Branch name").last.fill("text")
    press(page, "Save")
    findings = page.get_by_role("list", name="Findings").get_by_role("listitem")
    expect(findings).to_contain_text(
        ["in the loop each_item", "the branch mail of together", "the branch text of together"]
    )
    expect(page.get_by_role("link", name="3 errors")).to_be_visible()
    open_step(page, "together")
    expect(page.get_by_label("Branch name").last).to_have_accessible_description(
        "There are no steps in the branch text of together yet. Add one, or move one into it."
    )
    follow(page, "Add its first step")
    expect(page.get_by_text("The first step in the branch mail of together.")).to_be_visible()

    at = "pause"
    for body, node in [
        ("The loop each_item", "each_item/do/pause"),
        ("The branch text of together", "together/text/pause"),
        ("The main flow", "pause"),
    ]:
        open_step(page, at)
        follow(page, "Move this step")
        choose(page, "Move it to", body)
        press(page, "Save")
        expect(box(page, node)).to_contain_text("wait 1d")
        expect(box(page, at)).to_have_count(0)
        at = node
    expect(findings).to_contain_text(["the branch mail of together"])
    expect(findings).to_have_count(1)


def test_each_new_step_is_asked_for(page, upload):
    upload(LINE)
    open_step(page, "pause")
    follow(page, "Next")
    follow(page, "Condition")
    page.get_by_label("Field").fill("total")
    page.get_by_label("Value").fill("5")
    for way in ("If yes", "If no", "If it cannot be evaluated"):
        choose(page, way, NEW_STEP)
    press(page, "Save")
    expect(page.get_by_text("After check, if yes. You will then be asked for 2")).to_be_visible()
    follow(page, "Set variables")
    page.get_by_label("Name", exact=True).fill("tier")
    page.get_by_label("Value").fill("1")
    choose(page, "Next", NEW_STEP)
    press(page, "Save")
    expect(page.get_by_text("You will then be asked for 2")).to_be_visible()
    follow(page, "Skip this one")
    for way in ("if no", "if it cannot be evaluated"):
        expect(page.get_by_text(f"After check, {way}.")).to_be_visible()
        with page.expect_navigation():
            page.locator('.ops-tile[href$="kind=end"]').click()
        press(page, "Save")
    expect(page.get_by_role("list", name="Findings")).to_contain_text("Choose where “Next” leads.")
    expect(page.get_by_role("link", name="1 error")).to_be_visible()


def test_a_bad_schedule_and_time_zone_are_refused_at_their_fields(page, upload):
    upload(LINE)
    follow(page, "Settings")
    page.get_by_role("button", name="Add a trigger").click()
    schedule, zone = page.get_by_label("Schedule", exact=True), page.get_by_label("Time zone")
    schedule.fill("0 25 * * *")
    zone.fill("Mars")
    press(page, "Save")
    expect(schedule).to_be_focused()
    expect(schedule).to_have_accessible_description(
        "0 25 * * * is not a schedule. Bad hour. "
        "Write minute, hour, day, month and weekday, like 0 9 * * 1-5."
    )
    expect(zone).to_have_accessible_description(
        "Mars is not a time zone. Use a name such as Europe/Paris."
    )
    schedule.fill("0 5 * * *")
    zone.fill("Europe/Paris")
    press(page, "Save")
    expect(page.get_by_text("Sound", exact=True)).to_be_visible()


def long_file(is_ours):
    """Of sixty steps, the 41st and the last have a fault."""
    if is_ours:
        steps = {f"s{n}": {"wait": "1m", "next": f"s{n + 1}"} for n in range(60)}
        steps["s40"] = {"if": "input.a = 1", "then": "s41", "else": "s41"}
        return {"name": "long", "owner": "ops", "start": "s0", "steps": steps}
    states = {f"s{n}": {"Type": "Pass", "Next": f"s{n + 1}"} for n in range(60)}
    case = {"Variable": "$.a", "NumericEquals": 1, "Next": "s41"}
    return {"StartAt": "s0", "States": states | {"s40": {"Type": "Choice", "Choices": [case]}}}


@pytest.mark.parametrize("is_ours", [True, False], ids=["ours", "Step Functions"])
def test_a_checked_file_opens_at_its_first_fault_and_links_to_the_others(page, tmp_path, is_ours):
    (file := tmp_path / "long.json").write_text(json.dumps(long_file(is_ours), indent=1))
    page.goto("/admin/workflows/workflow/check/")
    page.locator("[type=file]").set_input_files(file)
    press(page, "Check")
    links = page.get_by_role("region", name="Findings").get_by_role("link")
    expect(links.first).to_be_in_viewport()
    expect(box(page, "s40")).to_be_in_viewport(ratio=0.9)
    expect(box(page, "s59")).not_to_be_in_viewport()
    links.get_by_text("s59").first.press("Enter")
    expect(box(page, "s59")).to_be_in_viewport(ratio=0.9)

    page.set_viewport_size({"width": 375, "height": 700})
    links.first.click()
    expect(box(page, "s40")).to_be_in_viewport(ratio=0.9)


def test_an_uploaded_draft_opens_at_its_first_fault(page, upload):
    upload(json.dumps(long_file(is_ours=True)))
    expect(box(page, "s40")).to_be_in_viewport()
