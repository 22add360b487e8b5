import random

import networkx as nx

from orchestration.core.actors import ENGINE
from workflows.checker import check
from workflows.language.steps.call import Call
from workflows.language.steps.fan_out import Fan
from workflows.planner import compiler, validation
from workflows.planner.steps import Step, value_of
from workflows.planner.tools.toolbox import toolbox_of
from workflows.simulation.script import Script
from workflows.simulation.simulator import simulate


def compiled(needs):
    steps = [
        Step(
            id=name,
            tool="calculate",
            args={"expression": " + ".join(["1", *map(value_of, before)])},
        )
        for name, before in needs.items()
    ]
    source = compiler.compile_plan(steps, toolbox_of(ENGINE), name="plan", owner="ops", why="")
    report = check(source)
    assert report.findings == ()
    return steps, report.workflow


def waits(body):
    """The calls in a body, and the pairs of them that it runs one after the other."""
    calls, pairs = [], set()
    for step in body.steps.values():
        inner = [waits(each) for each in step.bodies.values()] if isinstance(step, Fan) else []
        here = [step.id] if isinstance(step, Call) else [name for each in inner for name in each[0]]
        pairs |= {(early, late) for early in calls for late in here}.union(*(e[1] for e in inner))
        calls += here
    return calls, pairs


def test_a_chain_does_not_wait_for_a_step_beside_it(db):
    _, workflow = compiled({"a": "", "b": "a", "slow": "", "z": ["b", "slow"]})
    assert waits(workflow.bodies[""])[1] == {("a", "b"), ("a", "z"), ("b", "z"), ("slow", "z")}


def test_any_plan_passes_the_checker_and_runs_each_step_after_its_needs(db):
    chance = random.Random(3)
    ladder = {"s0": []}  # it nests as deeply as 20 steps can
    for rung in range(1, 19, 2):
        ladder |= {f"s{rung}": [], f"s{rung + 1}": [f"s{rung}", f"s{rung - 1}"]}
    plans = [ladder]
    for _ in range(25):
        names, odds = [f"s{number}" for number in range(chance.randint(1, 20))], chance.random() / 3
        plans.append(
            {n: [e for e in names[:i] if chance.random() < odds] for i, n in enumerate(names)}
        )
    for needs in plans:
        steps, workflow = compiled(needs)
        assert (
            set(nx.transitive_closure_dag(validation.graph_of(steps)).edges)
            <= waits(workflow.bodies[""])[1]
        )
        script = Script(workflow, {name: [{"ok": {"value": 1}}] for name in needs})
        assert simulate(workflow, {}, script).as_json()["calls"] == dict.fromkeys(needs, 1)
