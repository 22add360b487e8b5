"""The kinds of step, each in a module of its own. `base` says what a kind must provide."""

from workflows.language.steps.approve import Approve
from workflows.language.steps.ask import AskPerson
from workflows.language.steps.base import KINDS, StepKind, register
from workflows.language.steps.block import Block
from workflows.language.steps.call import Call
from workflows.language.steps.end import End
from workflows.language.steps.for_each import ForEach
from workflows.language.steps.parallel import Parallel
from workflows.language.steps.set import Set
from workflows.language.steps.switch import If, Switch
from workflows.language.steps.wait import Wait, WaitUntil
from workflows.language.steps.wait_for import WaitFor

__all__ = ["KINDS", "StepKind", "register"]

# In the order in which the builder offers them.
for kind in (
    If,
    Switch,
    Call,
    Set,
    Approve,
    AskPerson,
    Block,
    Wait,
    WaitUntil,
    WaitFor,
    Parallel,
    ForEach,
    End,
):
    register(kind)
