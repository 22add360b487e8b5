from django.utils import timezone

from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid
from tests.support.desk import Desk
from workflows.planner import rules
from workflows.planner.rules.vocabulary import GRAMMAR
from workflows.planner.tools.toolbox import toolbox_of


def test_each_rule_of_the_grammar_decides_the_question_that_names_it(
    shop, engine, staff, monkeypatch
):
    Desk(engine, engine.actor, Actor(staff("approver"), "console")).buy()
    toolbox, every_rule = toolbox_of(engine.actor), GRAMMAR["rules"]

    def outcome(question, left_out=None):
        kept = {name: rule for name, rule in every_rule.items() if name != left_out}
        monkeypatch.setitem(GRAMMAR, "rules", kept)
        try:
            return rules.decompose(question, toolbox, timezone.now())
        except Invalid as refusal:
            return refusal.detail

    idle = {name: outcome(name) for name in every_rule if outcome(name) == outcome(name, name)}
    assert not idle, "\n".join(f"{name}: {each}" for name, each in idle.items())
    refused = {name for name in every_rule if isinstance(outcome(name), str)}
    assert refused >= {name for name, rule in every_rule.items() if "refuse" in rule}
