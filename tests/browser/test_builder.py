from pathlib import Path

import pytest
from playwright.sync_api import expect

import workflows

BROKEN = Path(workflows.__file__).parent / "examples/broken/fulfilment.yaml"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def site(shared_demo):
    return shared_demo


def box(page, name):
    return page.locator(f'.flow [data-step="{name}"]')


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).first.click()


def follow(page, name):
    with page.expect_navigation():
        page.locator("#ops-page").get_by_role("link", name=name).first.click()


def choose(page, label, words):
    page.get_by_label(label, exact=True).select_option(label=words)
    expect(page.locator("[data-builds][aria-busy]")).to_have_count(0)


def begin(page):
    page.goto("/admin/")
    page.get_by_role("link", name="Workflows").first.click()
    follow(page, "New workflow")


def set_tier(page, tier):
    follow(page, "Set variables")
    page.get_by_label("Step name").fill(f"tier_{tier}")
    page.get_by_label("Name", exact=True).fill("tier")
    page.get_by_label("Value").fill(str(tier))
    choose(page, "Next", "End as succeeded")
    press(page, "Save")


def test_the_ticket_triage_is_built_refused_mended_rehearsed_and_run(site, page):
    begin(page)
    page.get_by_label("Name").fill("Ticket triage")
    page.get_by_label("Owner").select_option("ops")
    press(page, "Start building")
    follow(page, "Add the first step")
    follow(page, "Condition")
    page.get_by_label("Step name").fill("is_high")
    page.get_by_label("Field").fill("ticket.priority")
    page.get_by_label("Value").fill("high")
    press(page, "Save")
    expect(page.get_by_text("Choose one.")).to_have_count(3)
    choose(page, "If yes", "A new step, added after saving")
    choose(page, "If no", "Decide later")
    choose(page, "If it cannot be evaluated", "Decide later")
    press(page, "Save")
    set_tier(page, 2)
    with page.expect_navigation():
        page.locator('.flow a[href$="way=else"] .node').click()
    set_tier(page, 1)

    follow(page, "Publish…")
    expect(page.get_by_role("alert")).to_have_text("It cannot be published while it has 1 error.")
    expect(box(page, "is_high")).to_contain_text("No “cannot evaluate”")
    expect(page.get_by_role("button", name="Publish")).to_have_count(0)
    with page.expect_navigation():
        box(page, "is_high").click()
    choose(page, "If it cannot be evaluated", "Go to tier_1")
    press(page, "Save")

    follow(page, "Simulate")
    press(page, "Simulate")
    expect(page.get_by_role("status", name="Result")).to_contain_text(
        "input.ticket.priority was missing"
    )
    lit = page.locator(".node.taken").evaluate_all("all => all.map(each => each.dataset.step)")
    assert sorted(lit) == ["done", "is_high", "tier_1"]

    follow(page, "Publish…")
    press(page, "Publish")
    expect(page.get_by_text("Published ticket-triage v1.")).to_be_visible()
    page.get_by_role("button", name="Start a run").click()
    page.get_by_label("input.ticket.priority").fill("high")
    page.get_by_role("dialog").get_by_role("button", name="Start a run").click()
    expect(page.locator("[data-run-status]")).to_have_text("Succeeded")
    expect(page.locator('[data-step="tier_2"].taken')).to_have_count(1)


def test_an_uploaded_file_shows_each_fault_on_its_step_and_is_mended(site, page):
    begin(page)
    page.get_by_label("Workflow file").set_input_files(BROKEN)
    press(page, "Upload")
    faults = {
        "pause": ["Loop with no bound"],
        "has_location": ["No branch for “no”", "No “cannot evaluate”"],
        "create": ["Loop with no bound", "Can fire twice"],
        "tracking": ["Unverified write"],
    }
    for step, marks in faults.items():
        expect(box(page, step).locator(".mark text")).to_have_text(marks)
    expect(page.locator(".mark")).to_have_count(6)

    press(page, "Allow 3 visits within 4d, then tell the owner and fail")
    press(page, "Ask a person, then check again")
    press(page, "Treat it as a no, and go to ask_about_has_location")
    press(page, "On failure, ask for a review and rerun once")
    with page.expect_navigation():
        box(page, "create").click()
    page.get_by_label("Look it up before sending it again").check()
    look_up = page.get_by_role("group", name="The look-up")
    look_up.get_by_label("Action").select_option("http")
    look_up.get_by_label("Connection").select_option("partner")
    look_up.get_by_label("Path").fill("/fulfilments")
    look_up.get_by_label("Field", exact=True).fill("result.body.items")
    choose(page, "Operator", "is not empty")
    press(page, "Save")
    with page.expect_navigation():
        box(page, "tracking").click()
    page.get_by_label("The partner honours Idempotency-Key").check()
    press(page, "Save")
    expect(page.locator(".mark")).to_have_count(0)

    follow(page, "Publish…")
    page.get_by_label("Replace fulfilment v1").check()
    press(page, "Publish")
    expect(page.get_by_text("Published fulfilment v2.")).to_be_visible()


def test_a_second_editor_gets_a_conflict_and_markup_stays_text(site, page):
    begin(page)
    with page.expect_navigation():
        page.get_by_role("button", name="triage").click()
    other = page.context.new_page()
    other.goto(page.url)
    for editor in (page, other):
        with editor.expect_navigation():
            box(editor, "tier_1").click()
    page.get_by_label("Value").fill("10")
    press(page, "Save")
    other.get_by_label("Step name").fill(MARKUP)
    press(other, "Save")
    expect(other.get_by_role("alert")).to_contain_text("Someone else got there first")
    expect(other.get_by_label("Step name")).to_have_value(MARKUP)
    press(other, "Add mine to theirs")

    expect(box(other, MARKUP)).to_contain_text("tier = 10")
    for tab in ("Settings", "Compare", "History", "Publish…", "YAML"):
        follow(other, tab)
        expect(other.locator("#ops-page img")).to_have_count(0)
        expect(other.locator("#ops-page")).to_contain_text(MARKUP)


def test_sixty_steps_are_panned_zoomed_and_edited_by_keyboard(site, page, tmp_path):
    steps = "".join(f"  s{n}: {{wait: 1m, next: s{n + 1}}}\n" for n in range(59))
    (file := tmp_path / "long.yaml").write_text(
        f"name: long\nowner: ops\nstart: s0\nsteps:\n{steps}  s59: {{end: succeeded}}\n"
    )
    begin(page)
    page.get_by_label("Workflow file").set_input_files(file)
    press(page, "Upload")
    frame = page.locator(".ops-graph")
    assert box(page, "s0").bounding_box()["width"] > 150
    start = box(page, "s1").bounding_box()
    page.mouse.move(start["x"] + 20, start["y"] + 20)
    page.mouse.down()
    page.mouse.move(start["x"] + 20, start["y"] - 80, steps=4)
    page.mouse.up()
    assert frame.evaluate("frame => frame.scrollTop") == 100 and "at=" not in page.url
    frame.press("0")
    assert frame.evaluate("frame => frame.scrollHeight - frame.clientHeight") == 0
    small = box(page, "s0").bounding_box()["width"]
    frame.press("+")
    assert box(page, "s0").bounding_box()["width"] > small * 1.2

    with page.expect_navigation():
        for key in ("Tab", "Tab", "Enter"):
            page.keyboard.press(key)
    expect(page.get_by_label("Step name")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.type("3h")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(box(page, "s1")).to_contain_text("wait 3h")


def test_a_simulation_posts_only_the_faults_that_were_chosen(site, page, tmp_path):
    call = "call: http, with: {connection: partner}"
    steps = "".join(f"  s{n}: {{{call}, next: s{n + 1}}}\n" for n in range(30))
    (file := tmp_path / "long.yaml").write_text(
        f"name: long\nowner: ops\nstart: s0\nsteps:\n{steps}  s30: {{end: succeeded}}\n"
    )
    begin(page)
    page.get_by_label("Workflow file").set_input_files(file)
    press(page, "Upload")
    follow(page, "Simulate")
    page.get_by_label("What happens").last.select_option("persistent")
    expect(page.get_by_label("If it needs a review")).to_be_visible()
    with page.expect_request(lambda request: request.method == "POST") as sent:
        press(page, "Simulate")
    assert sent.value.post_data.count("script.") == 1
    expect(page.get_by_role("status", name="Result")).to_contain_text("at s29")


def test_a_redraw_that_is_lost_says_so_and_one_that_is_overtaken_still_counts(site, page):
    begin(page)
    with page.expect_navigation():
        page.get_by_role("button", name="triage").click()
    with page.expect_navigation():
        box(page, "tier_1").click()
    add, held = page.get_by_role("button", name="Add a variable"), []
    expect(page.get_by_text("could not be updated")).to_be_hidden()
    page.route("**/step/*", lambda route: route.abort(), times=1)
    add.click()
    expect(page.get_by_text("could not be updated")).to_be_visible()
    page.route("**/step/*", lambda route: held.append(route), times=1)
    add.click()
    choose(page, "Next", "End as failed")
    expect(page.get_by_label("Value")).to_have_count(2)
    held[0].abort()
