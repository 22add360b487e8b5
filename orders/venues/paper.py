"""A simulated venue. It fills at once, at the price that it is given."""

from orchestration.core.actions import Invocation
from orchestration.core.outcomes import Outcome
from orders import money
from orders.venues.protocol import Instruction, reported


def perform(instruction: Instruction, call: Invocation) -> Outcome:
    if instruction.do != "place":
        # It keeps no books, so an order whose fill was never recorded never happened.
        return reported(instruction, {"status": "absent"})
    assert instruction.price is not None
    cost = money.times(instruction.quantity, instruction.price)
    return reported(instruction, {"status": "filled", "filled": instruction.quantity, "cost": cost})
