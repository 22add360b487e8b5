"""A workflow's `search`, `concurrency` and `priority`, and its variables."""

import pytest
from django.core.management import CommandError

from orchestration.core.errors import Invalid
from orchestration.core.privacy import retention
from orchestration.core.worker import line
from tests.support.commands import manage
from tests.support.definitions import ask, body, output, parallel, post, undo, wait_for
from workflows import runs
from workflows.models import HistoryEntry, Run, SearchValue

SEARCH = {"search": {"order": "{{ input.id }}", "refund": "{{ vars.amount }}"}}


def found(api, query):
    return [each["id"] for each in api.get(f"/api/v1/runs/?{query}").json()["results"]]


def test_search_values_follow_the_data(engine, api, console):
    steps = {"stop": ask(next="set"), "set": {"set": {"amount": "{{ 19.90 }}"}, "next": "done"}}
    run, other = (engine.run({"id": each}, top=SEARCH, **steps) for each in (4821, "48210"))
    assert api.get(f"/api/v1/runs/{run.pk}/").json()["search"] == {"order": 4821}
    assert [
        found(api, f"search={each}") for each in ("4821", "order:4821", "refund:4821", "482")
    ] == [[run.pk], [run.pk], [], []]

    engine.resolve(run, "resume", patch={"input.id": "A:7"})
    assert [found(api, f"search={each}") for each in ("4821", "A:7", "order:A:7", "19.90")] == [
        [],
        *[[run.pk]] * 3,
    ]
    assert found(api, "version=1&step=stop") == [other.pk]
    listed = console.get("/admin/workflows/run/", {"q": "refund:19.9"}).context["cl"].result_list
    assert list(listed) == [run]
    page = console.get(
        "/admin/workflows/run/", {"version__workflow__id__exact": run.version.workflow_id}
    )
    assert "Refund" in page.text and "19.90" in page.text

    engine.later("91d")
    retention.prune(actor=engine.actor)
    assert not SearchValue.objects.filter(run=run).exists()


def test_a_correction_in_a_branch_is_found_at_once(engine, api):
    run = engine.run(
        {"id": 1}, top=SEARCH, both=parallel({"a": body(stop=ask(next="hear"), hear=wait_for())})
    )
    engine.resolve(run, "resume", patch={"input.id": 2})
    assert found(api, "search=2") == [run.pk]


@pytest.mark.parametrize(
    ("top", "said"),
    [
        ({"search": {f"n{n}": "{{ input.a }}" for n in range(11)}}, "limit of 10"),
        ({"search": {"order": "input.id"}}, "is fixed"),
        ({"search": {"order": "{{ inptu.id }}"}}, "Did you mean `input`"),
        ({"concurrency": {"key": "{{ vars.a }}"}}, "before the run takes its first step"),
        ({"concurrency": {"limit": 0}}, "limit"),
        ({"concurrency": {"when_full": "drop"}}, "wait or skip"),
        ({"priority": "urgent"}, "high or normal or low"),
        ({"search": {"a": "{{ env.SHOP }}"}}, "variable set SHOP"),
    ],
)
def test_the_checker_refuses_a_wrong_setting(engine, top, said):
    assert any(
        each.startswith("error") and said in each for each in engine.findings(top=top, a=ask())
    )


def test_runs_with_one_key_take_turns_in_order(engine, console):
    engine.publish(top={"concurrency": {"key": "{{ input.who }}", "limit": 2}}, stop=ask())
    a1, a2, a3, a4, a5, b1 = made = [engine.start(who=each) for each in "aaaaab"]
    engine.work()
    assert [engine.status(each)[0] for each in made] == list("bbwwwb")
    assert f"behind run {a1.pk}" in engine.why(a3).cause
    assert (
        "Waiting behind it for their turn: 3 runs"
        in console.get(engine.incident(a2).get_absolute_url()).text
    )

    runs.cancel_run(run_id=a3.pk, actor=engine.actor)
    engine.resolve(b1, "resume")
    assert [engine.status(each) for each in (a4, a5)] == ["waiting"] * 2
    engine.resolve(a2, "resume")
    assert [engine.status(each) for each in (a4, a5)] == ["blocked", "waiting"]
    with pytest.raises(Invalid, match=r"`concurrency` key is unknown: input\.who is missing"):
        engine.start()


def test_a_newcomer_can_be_skipped_and_sends_nothing(engine, partner):
    engine.publish(
        top={"concurrency": {"limit": 1, "when_full": "skip"}},
        pay=post("/pay", next="stop"),
        stop=ask(),
    )
    first, second = engine.start(), engine.start()
    engine.work()
    assert f"skipped, because run {first.pk} was under way" in engine.why(second).cause
    assert (engine.status(second), len(partner.requests)) == ("cancelled", 1)


def test_a_run_that_waits_for_its_turn_has_its_deadline_and_can_be_moved(engine):
    engine.publish(top={"concurrency": {"limit": 1}}, stop=ask())
    engine.start()
    engine.publish(top={"concurrency": {"limit": 1}, "deadline": "1d"}, stop=ask())
    late, moved = engine.start(), engine.start()
    engine.publish(stop=ask())
    engine.work()
    engine.migrate(moved)
    assert engine.status(moved) == "blocked"
    engine.later("1d")
    assert engine.status(late) == "failed"


def test_high_goes_first_and_low_is_never_starved(engine, monkeypatch):
    monkeypatch.setattr("orchestration.core.worker.drain.BATCH", 21)
    monkeypatch.setattr(line, "LARGEST_GROUP", 21)
    for name in ("low", "normal", "high"):
        engine.publish(name, top={"priority": name}, out=output(1))
        for _ in range(80):
            engine.start(name)
    engine.work()
    ended = HistoryEntry.objects.filter(kind="succeeded").values_list(
        "run__version__workflow__name", flat=True
    )
    later = list(ended)[21:105]  # the first claim does not know yet that there is a backlog
    assert later.count("high") > later.count("normal") > later.count("low") > 0


def test_a_variable_is_fixed_when_a_run_starts(engine, api, partner):
    manage("variable", "set", "SHOP", "staging")
    pay = post("/pay", next="stop", undo=undo("/{{ env.SHOP }}"))
    run = engine.run(pay=pay, stop=ask(next="lost"))
    assert api.post("/api/v1/variables/", {"name": "SHOP", "value": "live"}).status_code == 201
    engine.resolve(run, "resume")
    assert (partner.requests[-1].target, Run.objects.get(pk=engine.start().pk).env) == (
        "/staging",
        {"SHOP": "live"},
    )
    for words, said in ((["remove", "SHOP"], "is read by flow"), (["set", "a b", "1"], "letters")):
        with pytest.raises(CommandError, match=said):
            manage("variable", *words)
