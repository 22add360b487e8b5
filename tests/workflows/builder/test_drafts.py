import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from tests.workflows.builder.conftest import Editor
from tests.workflows.builder.test_forms import LINE
from workflows import selectors, services
from workflows.builder import services as builder_services
from workflows.builder.models import Draft
from workflows.models import Version

NEW = "/admin/builder/draft/"


@pytest.fixture
def two(editing, staff):
    first, client = editing(LINE), Client()
    client.force_login(staff("author"))
    return first, Editor(client, first.draft)


def upload(console, raw):
    return console.post(NEW, {"from": "file", "file": SimpleUploadedFile("a.yaml", raw)})


def test_a_second_editor_gets_a_conflict_and_both_edits_can_be_kept(two):
    first, second = (editor.open("step", at="first") for editor in two)
    first.fill("How long", "2d").save()
    second.fill("Step name", "nap").save()
    assert second.response.status_code == 409 and "admin changed this draft" in second.response.text
    assert second.field("Step name").value == "nap" and first.source == LINE.replace("1d", "2d")
    second.save(joins=2)
    assert first.value["steps"]["nap"]["wait"] == "2d" and first.value["start"] == "nap"


def test_joining_conflicts_again_if_the_draft_has_moved_again(two):
    first, second = (editor.open("step", at="first") for editor in two)
    first.fill("How long", "2d").save()
    assert "they made it" in second.fill("How long", "3d").save().response.text
    first.open("step", at="first").fill("How long", "4d").save()
    assert second.save(joins=2).response.status_code == 409 and "4d" in first.source


@pytest.mark.parametrize("page", ["yaml", "undo", "restore", "publish", "discard", "remove"])
def test_nothing_acts_on_a_revision_that_its_author_did_not_see(two, page):
    first, second = two
    first.open("step", at="first").fill("How long", "2d").save()
    answer = second.client.post(
        f"{first.draft.url(page)}?at=first", {"seen": 1, "source": "a: 1"}, follow=True
    )
    assert "admin changed this draft" in answer.text
    assert (Draft.objects.get().number, Version.objects.count()) == (2, 0)


def test_an_edit_outlives_the_publishing_of_its_draft(two):
    first, second = two
    second.open("step", at="first").fill("How long", "3d")
    first.open("publish").save()
    assert "Published it as flow v1" in second.save().response.text
    second.save(joins=2).open("publish").save()
    assert selectors.find_version("flow").source == LINE.replace("1d", "3d")


def test_a_version_published_elsewhere_is_not_replaced_unseen(editing, engine):
    editor = editing(LINE).open("publish")
    services.publish(source=LINE.replace("1d", "5d"), actor=engine.actor)
    assert "published in the meantime" in editor.save().response.text
    assert Version.objects.count() == 1
    changes = editor.open("compare").response.context["changes"]
    assert [(each.name, each.values) for each in changes] == [("first", [("wait", "5d", "1d")])]
    editor.open("publish").save(replaces=1)
    assert selectors.find_version("flow").source == LINE


def test_an_unsound_draft_is_not_published(editing):
    editor = editing(LINE.replace("next: done", "next: first")).open("publish").save()
    assert "cannot be published" in editor.response.text and not Version.objects.exists()


def test_editors_of_a_workflow_share_a_draft(engine, console):
    old = services.publish(source=LINE, actor=engine.actor).version
    new = services.publish(source=LINE.replace("1d", "2d"), actor=engine.actor).version
    urls = {console.post(f"{NEW}edit/{each.pk}/").url for each in (new, new, old)}
    assert urls == {Draft.objects.get().get_absolute_url()}
    assert (Draft.objects.get().newest.source, Draft.objects.get().base) == (LINE, new)


def test_undo_goes_back_one_change_at_a_time(editing, console, monkeypatch):
    editor = editing(LINE)
    for wait in ("2d", "3d"):
        editor.open("step", at="first").fill("How long", wait).save()
    for seen, wait in ((3, "2d"), (4, "1d"), (5, "1d")):
        console.post(editor.draft.url("undo"), {"seen": seen})
        assert editor.value["steps"]["first"]["wait"] == wait
    monkeypatch.setattr(builder_services, "REVISIONS_KEPT", 2)
    console.post(editor.draft.url("restore"), {"seen": 5, "revision": 3})
    assert "3d" in editor.source and editor.draft.revisions.count() == 2


def test_yaml_that_cannot_be_read_is_saved_and_forms_wait_for_it(editing, console):
    editor = editing(LINE).open("yaml").save(source="steps: [\r\n")
    assert editor.source == "steps: [\n" and editor.codes == ["unreadable"]
    assert console.get(editor.draft.url("settings")).url == editor.draft.url("yaml")
    assert "NUL" in editor.open("yaml").save(source="a\0").response.text


def test_a_draft_starts_from_a_blank_page_an_example_or_a_file(console):
    console.post(NEW, {"from": "blank", "name": "Ticket triage", "owner": "ops"})
    console.post(NEW, {"example": "triage"})
    upload(console, LINE.replace("\n", "\r\n").encode("utf-16"))
    assert [each.newest.source for each in Draft.objects.order_by("pk")] == [
        "name: ticket-triage\nowner: ops\nsteps: {}\n",
        builder_services.examples()["triage"].source,
        LINE,
    ]


@pytest.mark.parametrize(
    ("raw", "said"),
    [(b"\xff\xd8\xff", "not UTF-8"), (b"#" * 2**21, "limit of 1 MB")],
    ids=["binary", "large"],
)
def test_a_file_that_cannot_be_read_is_refused(console, raw, said):
    assert said in upload(console, raw).text and not Draft.objects.exists()


@pytest.mark.parametrize("role", ["viewer", "operator", "approver"])
def test_only_authors_reach_drafts(editing, client, staff, role):
    draft = editing(LINE).draft
    client.force_login(staff(role))
    assert client.get(draft.get_absolute_url()).status_code == 403
    assert client.post(draft.url("yaml"), {"seen": 1, "source": ""}).status_code == 403


def test_a_published_draft_offers_no_undo(editing):
    editor = editing(LINE).open("step", at="first").fill("How long", "2d").save()
    assert ">Undo<" not in editor.open("publish").save().open("change").response.text
