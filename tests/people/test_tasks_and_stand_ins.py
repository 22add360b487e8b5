from datetime import timedelta

import pytest
from django.utils import timezone

from orchestration.core.errors import Forbidden, Refused
from orchestration.core.inbox import incidents, selectors, services, stand_ins, tasks
from orchestration.core.models import Alert
from orchestration.core.privacy import retention
from orchestration.core.subjects import Decision
from tests.support.definitions import approve, ask, body, for_each


def task(**given):
    return {"call": "task.open", "with": {"title": "Look"} | given, "next": "done"}


def test_each_mismatch_gets_a_task_in_one_row_and_closing_one_touches_no_run(engine, console):
    tell = task(title="Payout {{ item }} differs", show={"Payout": "{{ item }}"})
    run = engine.run({"items": list(range(30))}, each=for_each(body(tell=tell)))
    assert engine.status(run) == "succeeded"
    (row,) = selectors.rows(selectors.causes(selectors.awake()))
    assert (row.count, row.title, Alert.objects.count()) == (30, "Tasks from “tell” in flow", 1)
    assert f">Run {run.pk}</a>" in console.get(row.first.get_absolute_url()).text
    story = engine.story(run)
    for incident, action in zip(tasks.every(), ("done", "dismiss"), strict=False):
        services.resolve_incident(incident_id=incident.pk, decision=Decision(action, engine.actor))
    assert (incidents.all_open().count(), engine.story(run)) == (28, story)

    engine.later("91d")
    retention.prune(actor=engine.actor)
    assert tasks.every().filter(cause__contains="differs").count() == 28


@pytest.mark.parametrize("due", ["2d", "2030-03-06T10:00:00+01:00"])
def test_a_task_goes_to_its_team_and_climbs_when_it_is_due(engine, member, due):
    member("clerk", "operator", "books")
    engine.run(tell=task(team="books", due=due))
    engine.later("47h")
    assert tasks.every().values_list("assignee__username", "rung").get() == ("clerk", 0)
    engine.later("1h")
    assert tasks.every().get().rung == 1


@pytest.mark.parametrize(("key", "said"), [("team", "no team named"), ("due", "a duration like")])
def test_a_task_that_cannot_be_opened_asks_for_a_review(engine, key, said):
    run = engine.run({"odd": "soon"}, tell=task(**{key: "{{ input.odd }}"}))
    assert said in engine.incident(run).cause and not tasks.every()


def away(person, stand_in, days=3):
    until = timezone.now() + timedelta(days=days)
    return stand_ins.go_away(person=person.user, stand_in=stand_in.user, until=until, actor=person)


def test_a_stand_in_gets_old_and_new_incidents_until_the_date(engine, member):
    usual, cover = member("operator", "operator", "ops"), member("cover", "operator", "sales")
    old = engine.run(stop=ask())
    assert "Incidents handed to cover: 1." in away(usual, cover, days=0.1)
    new, claimed = engine.start(), engine.start()
    engine.work()
    services.claim(incident_id=engine.incident(claimed).pk, actor=cover)
    assert {engine.incident(each).assignee for each in (old, new)} == {cover.user}

    engine.later("3h")
    after = engine.start()
    engine.work()
    owners = [engine.incident(each).assignee.username for each in (old, new, claimed, after)]
    assert owners == ["operator", "operator", "cover", "operator"]


def test_standing_in_gives_no_right_to_decide(engine, member):
    first, cover = member("one", "approver", "board"), member("cover", "approver", "sales")
    old = engine.run(decide=approve(deciders="board"))
    assert "Incidents that stay" in away(first, cover)
    second = member("two", "approver", "board")
    new = engine.start()
    engine.work()
    assert [engine.incident(each).assignee for each in (old, new)] == [first.user, second.user]
    with pytest.raises(Forbidden):
        engine.resolve(old, "approve", actor=cover)


def test_a_stand_in_must_be_someone_else_who_is_able_and_present(engine, member):
    one, two = (member(name, "operator", "ops") for name in ("one", "two"))
    away(two, one)
    for cover, days in ((one, 3), (two, 3), (member("reader", "viewer", "ops"), 3)):
        with pytest.raises(Refused, match=r"own stand-in|away too|no active operator"):
            away(one, cover, days)
    with pytest.raises(Refused, match="in the future"):
        away(two, one, -1)
    with pytest.raises(Forbidden):
        stand_ins.come_back(person=two.user, actor=one)


def test_a_due_time_that_no_zone_could_show_is_refused(engine):
    run = engine.run({"at": "9999-12-31T23:59:59Z"}, tell=task(due="{{ input.at }}"))
    assert "within ten years" in engine.incident(run).cause
