"""The `chat.say` action."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from orchestration.core.actions import Action, Invocation
from orchestration.core.errors import Refused
from orchestration.core.outcomes import Outcome, Verdict
from workflows.conversations.flows import SEND
from workflows.conversations.models import FlowRun, Message
from workflows.models import Run


class Saying(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: Annotated[str, BeforeValidator(str)] = Field(
        min_length=1, max_length=10_000, description="What to tell the visitor."
    )


def _say(call: Invocation) -> Outcome:
    run = Run.objects.only("root").get(pk=call.subject.id)
    flow_run = FlowRun.objects.filter(run=run.root_id or run.pk).first()
    if flow_run is None:
        raise Refused("no_conversation", "No conversation started this run, so nobody can hear it.")
    message = flow_run.messages.create(
        conversation_id=flow_run.conversation_id,
        session=flow_run.session,
        role=Message.Role.ASSISTANT,
        text=call.arguments.text,
    )
    return Outcome(Verdict.OK, "Said", {"id": message.pk})


SAY = Action(
    name="chat.say",
    description="Says something to the visitor whose conversation started the run.",
    arguments=Saying,
    perform=_say,
    permission=SEND,
    in_transaction=True,
    is_tool=False,
)
