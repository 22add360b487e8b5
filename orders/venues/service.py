"""One's own signing service, reached through a connection. docs/orders.md has its protocol."""

from orchestration.core.actions import Invocation
from orchestration.core.outbound import client
from orchestration.core.outbound.http_arguments import HttpArguments
from orchestration.core.outcomes import Outcome, unanswered
from orders import money
from orders.venues.protocol import Instruction, reported


def perform(instruction: Instruction, call: Invocation) -> Outcome:
    request: dict[str, object] = {"connection": call.connection.name, "soft_errors": "off"}
    if instruction.do == "place":
        limit = instruction.price if instruction.side == "buy" else None
        body = {
            "client_order_id": instruction.client_id,
            "side": instruction.side,
            "symbol": instruction.symbol,
            "chain": instruction.chain,
            "quantity": money.plain(instruction.quantity),
            "limit_price": limit and money.plain(limit),
        }
        request |= {"method": "POST", "path": "/orders", "body": body}
    else:
        method = "DELETE" if instruction.do == "cancel" else "GET"
        request |= {"method": method, "path": f"/orders/{instruction.client_id}"}
    arguments = HttpArguments.model_validate(request)
    outcome = client.send(
        call.connection, arguments, deadline=call.deadline, key=call.idempotency_key
    )

    answer = outcome.result or {}
    if instruction.do == "place" and answer.get("status", 0) // 100 in (3, 5):
        return unanswered(outcome.detail, writes=True)  # only a 4xx says that nothing was placed
    # A bare 404 could be a wrong path, so absence has to be stated.
    absent = answer.get("status") == 404 and answer["body"] == {"status": "absent"}
    if instruction.do == "cancel" or not (outcome.ok or (absent and instruction.do == "look")):
        return outcome
    return reported(instruction, answer["body"])
